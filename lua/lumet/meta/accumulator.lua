---@meta

---State that the engine can merge, save and fuse.
---@class lumet.Accumulator
---@field merge fun(self: lumet.Accumulator, other: lumet.Accumulator)
local Accumulator = {}

---Weights and masks line up with the leading axes of the values. Weight 0 removes a row.
---@param values lumet.Operand
---@param weight? lumet.Operand
---@param mask? lumet.Operand
function Accumulator:add(values, weight, mask) end

---One number, or with `{ axis = 0 }` one for each column.
---@return any
function Accumulator:value() end

---The value over each divisor in turn. Only the result need fit in float64.
---@param ... lumet.Accumulator|lumet.Operand Each with one number, or one for each column.
---@return any
function Accumulator:over(...) end

---The square root of what `over` would give.
---@param ... lumet.Accumulator|lumet.Operand
---@return any
function Accumulator:root(...) end

---Weighted counts of whole keys from 0, or of pairs of them.
---@class lumet.Counts
local Counts = {}

---@param keys lumet.Operand Keys of shape (N), or pairs of shape (N, 2).
---@param weight? lumet.Operand
function Counts:add(keys, weight) end

---Counts every element as a key.
---@param keys lumet.Operand
---@param weight? lumet.Operand
function Counts:add_each(keys, weight) end

---Counts every element with its partner.
---@param keys lumet.Operand
---@param partners lumet.Operand
---@param weight? lumet.Operand
function Counts:add_pairs(keys, partners, weight) end

---The counts, dense from key 0.
---@param least? lumet.Shape The least length of each axis.
---@param ... number
---@return lumet.Tensor
function Counts:value(least, ...) end

---@class lumet.Core
local core = {}

---@param statistic string
---@param by_column? boolean
---@return lumet.Accumulator
function core.accumulator(statistic, by_column) end

---@return lumet.Counts
function core.counts() end

---Whether all hold values of float32 or narrower, whose squares float64 has room for.
---@param ... lumet.Operand
---@return boolean
function core.are_narrow(...) end

---Whether sums of squares are far from overflow and underflow, and so from 0.
---@param sums lumet.Operand
---@param more? lumet.Operand
---@param beside? lumet.Operand It is only computed, in the same pass.
---@return boolean
function core.are_moderate(sums, more, beside) end

---What `add` would add.
---@param accumulator lumet.Accumulator
---@param values lumet.Operand
---@param weight? lumet.Operand
---@param mask? lumet.Operand
---@return lumet.Tensor total
---@return lumet.Tensor weight
function core.contribution(accumulator, values, weight, mask) end

---@param x lumet.Tensor
---@param y lumet.Tensor?
---@param centres lumet.Tensor
---@return lumet.Tensor? ... # The sums of x and xx, then of y, yy and xy; nothing for several columns.
function core.centred_sums(x, y, centres) end

---@param accumulator lumet.Accumulator
---@return string statistic
---@return boolean by_column
---@return lumet.Tensor? totals
function core.pack_totals(accumulator) end

---Merges in the totals that `pack_totals` gave for another.
---@param accumulator lumet.Accumulator
---@param totals lumet.Operand
---@param groups? lumet.Tensor The group that each row of the totals joins.
---@param count? integer Of all the groups.
function core.absorb_totals(accumulator, totals, groups, count) end
