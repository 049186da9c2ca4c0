---@meta
---The part of `lumet.core` that derivatives are made with.

---@class lumet.Core
local core = {}

---The same values, as the start of a gradient.
---@param x lumet.Operand
---@return lumet.Tensor
function core.watch(x) end

---Whether x depends on a watched tensor.
---@param x lumet.Operand
---@return boolean
function core.is_tracked(x) end

---From now on in this batch, the notes get the place where a number is first read from a tracked
---tensor. With a nudge, such numbers are moved by about that share, and arithmetic is in float64.
---@param nudge? number
function core.listen(nudge) end

---@return number? fingerprint If any was read: of the numbers given to operations since.
function core.stop_listening() end

---`x:detach()`, for an accumulator to keep. It counts as read after `note_fetching`.
---@param x lumet.Operand
---@return lumet.Tensor
function core.stored(x) end

---To be called when an accumulator gives what it holds.
function core.note_fetching() end

---The state of `lumet.random`, after putting back any that is given.
---@param saved? string
---@return string
function core.random_state(saved) end

---One number that is `total / weight` once the batch has ended, or 0 if that weight is.
---@param total lumet.Tensor
---@param weight lumet.Tensor
---@return lumet.Tensor
function core.deliver_mean(total, weight) end

---Outside a batch too, lets a total or a delivery that left its range be worked out again.
---@param on boolean
---@return boolean is_outside Inside a batch, it does nothing.
function core.keep_history(on) end

---Does the work that waits for the batch's end.
function core.flush() end

---A product in which an exact zero beats NaN and infinity.
---@param a lumet.Operand
---@param b lumet.Operand
---@return lumet.Tensor
function core.times(a, b) end

---`x:clip(-bound, bound)` in one step, with a gradient of one step.
---@param x lumet.Tensor Of floats.
---@param bound number Above 0.
---@return lumet.Value
function core.confine(x, bound) end

---A gradient for each source, or nil where the output does not depend on it.
---@param output lumet.Operand
---@param seed lumet.Operand Shaped like the output.
---@param again boolean Whether the gradients will be differentiated too.
---@param ... lumet.Tensor The sources.
---@return lumet.Tensor? ...
function core.backward(output, seed, again, ...) end

---The derivative of each element of a gradient by the same element of its source.
---@param gradient lumet.Tensor
---@param source lumet.Tensor
---@return lumet.Tensor
function core.jacobian_diagonal(gradient, source) end

---At the batch's end, writes x to a host's view, or with none gives it a value that lasts.
---@param x lumet.Operand
---@param into? lightuserdata
---@return lumet.Tensor detached
---@return lumet.Tensor finite How many of its values are.
function core.deliver(x, into) end

---While on, each operation adds its place and name to the notes.
---@param on boolean
function core.trace(on) end

---Finds the traced operation that first gave a value that is not finite, if one did.
---@param x? lumet.Tensor By default, the first total that was not finite.
---@return integer? site
---@return boolean in_derivative
---@return string value
---@return integer? row
function core.nan_origin(x) end
