---@meta

---State that the engine can merge, save and fuse.
---@class lumet.Accumulator
local Accumulator = {}

---Weights and masks line up with the leading axes of the values. Weight 0 removes a row.
---@param values lumet.Operand
---@param weight? lumet.Operand
---@param mask? lumet.Operand
function Accumulator:add(values, weight, mask) end

---One number, or with `{ axis = 0 }` one for each column.
---@return any
function Accumulator:value() end
