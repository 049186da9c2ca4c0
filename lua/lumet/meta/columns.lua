---@meta
---The primitives under lua/lumet/columns. Text is two tensors: its bytes, and their offsets.

---@class lumet.Core
---@field lists_metatable table
local core = {}

---@param fields lumet.ListFields
---@return lumet.Lists
function core.lists(fields) end

---@param value any
---@return lumet.ListFields # Nil unless the value is lists.
function core.fields_of(value) end

---@param strings string[]
---@return lumet.Tensor bytes
---@return lumet.Tensor offsets
function core.pack_text(strings) end

---@param bytes lumet.Tensor
---@param offsets lumet.Tensor
---@return string[]
function core.unpack_text(bytes, offsets) end

---These three give the pieces' bytes, their offsets, and the offsets of each row's pieces.
---@param bytes lumet.Tensor
---@param offsets lumet.Tensor
---@param how string "lower", "casefold", or a normal form.
---@return lumet.Tensor, lumet.Tensor, lumet.Tensor
function core.recode_text(bytes, offsets, how) end

---@param bytes lumet.Tensor
---@param offsets lumet.Tensor
---@param into "strip"|"code_points"|"words"|"characters"
---@return lumet.Tensor, lumet.Tensor, lumet.Tensor
function core.cut_text(bytes, offsets, into) end

---@param bytes lumet.Tensor
---@param offsets lumet.Tensor
---@param how "first"|"all"|"split"|"replace"
---@param pattern string
---@param replacement? string
---@return lumet.Tensor, lumet.Tensor, lumet.Tensor
function core.search_text(bytes, offsets, how, pattern, replacement) end

---For each row, so many values from its start, `step` apart. With no starts, from its position.
---@param starts lumet.Tensor?
---@param lengths lumet.Tensor
---@param step integer
---@return lumet.Tensor
function core.ranges(starts, lengths, step) end

---@param how string
---@param orders integer
---@param ... lumet.Tensor? The fields of two lumet.Tokens.
---@return lumet.Tensor
function core.compare_sequences(how, orders, ...) end

---@param values lumet.Tensor A matrix.
---@param ids lumet.Tensor
---@param length integer
---@param is_max boolean
---@return lumet.Tensor # For each id and column, the row of the extreme value, or -1.
function core.segment_extremes(values, ids, length, is_max) end
