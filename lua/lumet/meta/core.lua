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

---The ids of the batch in progress and of three tensors, if several metrics get that batch.
---@param y_true any
---@param y_pred any
---@param weight any
---@return integer?, integer?, integer?, integer?
function core.batch_key(y_true, y_pred, weight) end

---Which values are from `low` to `high`, or without those, are not NaN. The answer is `true` if a
---quick look shows that all are, and otherwise a mask. `expect` takes either.
---@param x lumet.Tensor
---@param low? number
---@param high? number
---@param whole? boolean Whether they must also be whole numbers.
---@param now? boolean Whether to look however large `x` is, as `pick` would have to.
---@return lumet.Tensor|true
function core.within(x, low, high, whole, now) end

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
---@param most_arguments? integer If given, any more are refused.
---@return F
function core.public(name, fn, most_arguments) end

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

---Adds one batch to every instance of the collection, or to none.
---@param collection lumet.Collection
---@param y_true? lumet.Operand
---@param y_pred? lumet.Operand
---@param weight? lumet.Operand
---@param extra? table<string, any>
function core.update(collection, y_true, y_pred, weight, extra) end

---`update`, with a function to call inside the batch.
---@param collection lumet.Collection
---@param y_true lumet.Operand?
---@param y_pred lumet.Operand?
---@param weight lumet.Operand?
---@param extra table<string, any>?
---@param around function
function core.update_around(collection, y_true, y_pred, weight, extra, around) end

---`update_around`, for a batch that intake.lua has dealt with.
---@param collection lumet.Collection
---@param y_true lumet.Operand?
---@param y_pred lumet.Operand?
---@param weight lumet.Operand?
---@param extra table<string, any>?
---@param around function?
function core.update_prepared(collection, y_true, y_pred, weight, extra, around) end

---Text without what sets spellings of one word apart: case, spaces, Unicode form, a last full stop.
---@param text string
---@return string
function core.fold(text) end

---The part of an instance that the engine updates.
---@param owner table
---@param hook function
---@param is_formula boolean
---@param is_loss boolean
---@param old? userdata To be reused.
---@return userdata
function core.instance(owner, hook, is_formula, is_loss, old) end

---@param instance userdata
---@param state table
---@param mean lumet.Accumulator?
---@param rows integer
function core.install_state(instance, state, mean, rows) end

---@param instance userdata
---@return integer rows
function core.progress(instance) end

---A table that gives each different key an id.
---@return userdata
function core.keys() end

---@param keys userdata
---@param given lumet.Operand|string[] With `offsets`, the bytes of texts.
---@param offsets? lumet.Tensor
---@return lumet.Tensor ids
---@return integer count Of all the keys so far.
function core.number_keys(keys, given, offsets) end

---@param keys userdata
---@return any # A tensor, or a list of texts.
function core.keys_by_id(keys) end

---Adds each row of the values to the total with its id.
---@param totals lumet.Accumulator
---@param values lumet.Operand
---@param weight lumet.Operand?
---@param mask lumet.Operand?
---@param ids lumet.Tensor
---@param count integer
function core.add_by(totals, values, weight, mask, ids, count) end

---`expect`, but only for the elements that count.
---@param condition any
---@param message string
---@param shown lumet.Operand?
---@param counted lumet.Operand?
function core.expect_where(condition, message, shown, counted) end

---@param x lumet.Tensor
---@return lumet.Tensor # The same, now with its value.
function core.computed(x) end

---Calls a function whose operations are the steps of a recurrence.
---@param fn function
function core.stepping(fn) end

---@param count integer
---@param seed integer
---@return lumet.Tensor # How often each of so many things comes, in as many draws.
function core.resample(count, seed) end

---@param counts lumet.Tensor
---@return lumet.Tensor # Each position, as often as it came.
function core.positions_drawn(counts) end

---@param digits string
---@param dtype lumet.DType
---@return lumet.Tensor
function core.from_hex(digits, dtype) end

return core
