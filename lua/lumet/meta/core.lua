---@meta lumet.core
---What the engine's binding gives the library. Scripts use the module `lumet` instead.

---@class lumet.Core
---@field version string
---@field instruction_set string
---@field on_terminal boolean? Set by the Lua module, if someone is at the keyboard.
---@field methods lumet.Operations What tensors and buffers index into.
---@field array_metatables table[]
---@field accumulator_metatable table
---@field counts_metatable table
local core = {}

---A tensor of the values: float64 if they come from Lua, unless a dtype is given.
---@param values lumet.Operand
---@param dtype? lumet.DType
---@return lumet.Tensor
function core.tensor(values, dtype) end

---A tensor with one value throughout.
---@param shape lumet.Shape
---@param value lumet.Operand
---@param dtype? lumet.DType By default float64.
---@return lumet.Tensor
function core.full(shape, value, dtype) end

---Each element's position along an axis, as int64.
---@param shape lumet.Shape
---@param axis integer
---@return lumet.Tensor
function core.iota(shape, axis) end

---Uniform numbers from 0 up to 1; with no shape, one number. Equal seeds give equal numbers.
---@param shape? lumet.Shape
---@param seed? integer
---@return any
function core.random(shape, seed) end

---A writable array: that many zeros, or a copy of the elements given.
---@param length_or_values lumet.Operand
---@return lumet.Buffer
function core.buffer(length_or_values) end

---A whole .npy file, or one named array or column of an .npz or CSV file.
---@param path string
---@param name? string
---@return any # A tensor, or for text a list of strings.
function core.read(path, name) end

---One element as text, and its place. This does not count as reading a number.
---@param x lumet.Operand
---@param position integer In C order.
---@return string element
---@return string place
function core.describe(x, position) end

---The bytes that tensors hold.
---@return integer
function core.memory() end

---Fails the batch unless the condition holds everywhere.
---@param condition lumet.Operand|boolean|nil
---@param message string
---@param shown? lumet.Operand Its element at the first failure goes in the message.
function core.expect(condition, message, shown) end

---Fails unless both are given, and have one shape.
---@param y_true lumet.Operand?
---@param y_pred lumet.Operand?
function core.expect_same_shape(y_true, y_pred) end

---Makes a tensor outlast the batch.
---@param value any
function core.own(value) end

---The weights with trailing axes of length 1, to line up with the values' leading axes.
---@param weight lumet.Operand
---@param values lumet.Operand
---@return lumet.Tensor
function core.line_up(weight, values) end

---@return integer rows Of the batch in progress.
function core.batch_rows() end

---Wraps `fn(y_true, y_pred, weight, options)`, so that it is not called again for the same tensors
---in the same batch of a collection, with the same values of the options named.
---@generic F: function
---@param fn F
---@param results integer How many it gives.
---@param ... string
---@return F
function core.shared(fn, results, ...) end

---Wraps `classification.decide`, so that the usual small batch is decided in C.
---@generic F: function
---@param general F For all other batches.
---@return F
function core.quick_to_decide(general) end

---Whether every value is from `low` to `high`, or without those, is not NaN. It is false, too,
---where that is not cheap to see.
---@param x any
---@param low? number
---@param high? number
---@param whole? boolean Whether they must also be whole numbers.
---@return boolean
function core.is_plainly_within(x, low, high, whole) end

---Whether the values are plainly class ids. Unlike the above it looks at a tensor of any size, as
---`pick` must, and spares `pick` looking again.
---@param x any
---@param classes integer
---@return boolean
function core.are_class_ids(x, classes) end

---The length of the last axis of `scores`, if that is above 1 and the others are the labels' shape.
---@param labels any
---@param scores any
---@return integer?
function core.score_count(labels, scores) end

---The same, but only if the labels are plainly class ids below it, as for `is_plainly_within`.
---@param labels any
---@param scores any
---@return integer?
function core.plain_score_count(labels, scores) end

---Stops or resumes the passing on of messages; with nothing, only asks.
---@param muted? boolean
---@return boolean was_muted
function core.mute(muted) end

---Raises an error with the script's line in front.
---@param message string
---@param kind? "script"|"usage"|"file"|"shape"
---@return any # It never returns.
function core.fail(message, kind) end

---The nearest script's line, as in "script.lua:7: ", or "".
---@return string
function core.place() end

---@param message string
function core.print(message) end

---@param message string
function core.warn(message) end

---Wraps a library function so that its errors carry its name and the caller's line.
---@generic F: function
---@param name string
---@param fn F
---@return F
function core.public(name, fn) end

---@param name string
---@param value any
function core.set_helper(name, value) end

---Each stock script's path under scripts/, with dots and no extension.
---@return string[]
function core.stock_names() end

---@param name string
---@return string?
function core.stock_source(name) end

---@param name string
---@return string?
function core.library_source(name) end

---Adds one batch to every member of the runner, or to none.
---@param runner lumet.Runner
---@param y_true? lumet.Operand
---@param y_pred? lumet.Operand
---@param weight? lumet.Operand
---@param extra? table<string, any>
function core.update(runner, y_true, y_pred, weight, extra) end

---`update`, with a function to call inside the batch.
---@param runner lumet.Runner
---@param y_true lumet.Operand?
---@param y_pred lumet.Operand?
---@param weight lumet.Operand?
---@param extra table<string, any>?
---@param around function
function core.update_around(runner, y_true, y_pred, weight, extra, around) end

---`update_around`, for a batch that intake.lua has dealt with.
---@param runner lumet.Runner
---@param y_true lumet.Operand?
---@param y_pred lumet.Operand?
---@param weight lumet.Operand?
---@param extra table<string, any>?
---@param around function?
function core.update_prepared(runner, y_true, y_pred, weight, extra, around) end

---Text without what sets spellings of one word apart: case, spaces, Unicode form, a last full stop.
---@param text string
---@return string
function core.fold(text) end

---The part of a member that the engine updates.
---@param owner table
---@param hook function
---@param is_formula boolean
---@param is_loss boolean
---@param old? userdata To be reused.
---@return userdata
function core.member(owner, hook, is_formula, is_loss, old) end

---@param member userdata
---@param state table
---@param mean lumet.Accumulator?
---@param rows integer
function core.install_state(member, state, mean, rows) end

---@param member userdata
---@return integer rows
function core.progress(member) end

return core
