---The items of many queries in one flat list: query by query, each from its best score down.
local core = require("lumet.core")

local ops = core.methods

---Every tensor here has an entry for each item. Items of a query with equal scores are a tie.
---@class lumet.RankedItems
---@field relevance lumet.Tensor
---@field relevant lumet.Tensor A mask of the relevance above 0.
---@field position lumet.Tensor In its query, from 0. The order within a tie means nothing.
---@field ahead lumet.Tensor How many items of its query score higher.
---@field tied lumet.Tensor How many are in its tie, itself included.
---@field private query lumet.Tensor
---@field private queries integer
---@field private tie lumet.Tensor
---@field private query_start lumet.Tensor
---@field private tie_start lumet.Tensor
local RankedItems = {}
RankedItems.__index = RankedItems

---@param values lumet.Tensor
---@return lumet.Tensor mask Where a value differs from the one before it.
local function starts_a_run(values)
  local changes = values:slice(0, 1):ne(values:slice(0, 0, -1))
  return ops.concat({ core.full(math.min(1, #values), 1, "bool"), changes })
end

---@param relevance lumet.Tensor
---@param scores lumet.Tensor
---@param query lumet.Tensor Ids from 0, ascending; within each, `scores` descend.
---@param queries integer
---@return lumet.RankedItems
function RankedItems.new(relevance, scores, query, queries)
  local index, new_query = core.iota(#query, 0), starts_a_run(query)
  local new_tie = new_query:logical_or(starts_a_run(scores))
  local query_start, tie_start =
    ops.where(new_query, index, 0):cummax(), ops.where(new_tie, index, 0):cummax()
  local tie = (new_tie:cumsum() - 1):astype("int64")
  return setmetatable({
    relevance = relevance:astype("float64"),
    relevant = relevance:gt(0),
    position = index - query_start,
    ahead = tie_start - query_start,
    tied = tie:bincount():take(tie),
    query = query,
    queries = queries,
    tie = tie,
    query_start = query_start,
    tie_start = tie_start,
  }, RankedItems)
end

---These items, though perhaps without those that cannot be among their query's first k.
---@param _ integer? k
---@return lumet.RankedItems
function RankedItems:top(_)
  return self
end

---How many of each query's items are relevant.
---@return lumet.Tensor
function RankedItems:count_relevant()
  return self:sum(self.relevant)
end

---The total of each query.
---@param values lumet.Tensor
---@return lumet.Tensor
function RankedItems:sum(values)
  return values:segment_sum(self.query, self.queries)
end

---For each item, the total of its query.
---@param values lumet.Tensor
---@return lumet.Tensor
function RankedItems:query_sum(values)
  return self:sum(values):take(self.query)
end

---For each item, the total of its tie.
---@param values lumet.Tensor
---@return lumet.Tensor
function RankedItems:tie_sum(values)
  return values:segment_sum(self.tie):take(self.tie)
end

---For each item, how many in a mask score higher in its query.
---@param mask lumet.Tensor
---@return lumet.Tensor
function RankedItems:count_ahead(mask)
  local before = mask:cumsum() - mask
  return before:take(self.tie_start) - before:take(self.query_start)
end

---Each item's chance to be among the first k, with ties in random order.
---@param k lumet.Operand
---@return lumet.Tensor
function RankedItems:in_top(k)
  return ((k - self.ahead) / self.tied):clip(0, 1)
end

---Each position's chance to hold its query's first relevant item, with ties in random order.
---@return lumet.Tensor
function RankedItems:first_relevant()
  local relevant, passed = self:tie_sum(self.relevant), self.position - self.ahead
  local others, left = self.tied - relevant, self.tied - passed
  -- The chance that all `passed` places of the tie went to its other items.
  local log_none_yet = ((others + 1):lgamma() - (others - passed + 1):lgamma())
    - ((self.tied + 1):lgamma() - (left + 1):lgamma())
  local possible = self:count_ahead(self.relevant):eq(0):logical_and(passed:le(others))
  return ops.where(possible, log_none_yet:exp() * relevant / left, 0)
end

---For each query, the expected score of its first relevant item's position; or 0 if it has none.
---@param score fun(position: lumet.Tensor): lumet.Tensor
---@return lumet.Tensor
function RankedItems:at_first_relevant(score)
  return self:sum(self:first_relevant() * score(self.position))
end

---The same items' values, with each query's in descending order.
---@param values lumet.Tensor
---@return lumet.Tensor
function RankedItems:best_first(values)
  local order = values:argsort():flip()
  return values:take(order:take(self.query:take(order):argsort()))
end

---Each query's discounted cumulative gain, `sum(gain / log2(position + 2))` over its first k.
---@param gains lumet.Tensor
---@param k integer?
---@return lumet.Tensor
function RankedItems:discounted_sum(gains, k)
  return self:sum(
    ops.where(self.position:lt(k or math.huge), gains / (self.position + 2):log2(), 0)
  )
end

---The `discounted_sum` of each query's best order.
---@param gain fun(relevance: lumet.Tensor): lumet.Tensor It rises from 0.
---@param k integer?
---@return lumet.Tensor
function RankedItems:ideal_sum(gain, k)
  return self:discounted_sum(self:best_first(gain(self.relevance)), k)
end

return RankedItems
