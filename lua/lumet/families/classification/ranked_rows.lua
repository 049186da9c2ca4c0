---What RankedItems offers, for a row of items for each query and no ties. Nothing is sorted until
---it is asked for, and then only as deep as is asked. It notes the queries that do have a tie there.
local core = require("lumet.core")

local ops = core.methods

---@class lumet.RankedRows: lumet.RankedItems
---@field package rows { relevance: lumet.Tensor, scores: lumet.Tensor, kept: lumet.Tensor?, has_tie: lumet.Tensor? }
---@field package depth integer How many items of each query are listed.
---@field package order lumet.Tensor Their places in their rows.
---@field package listed lumet.Tensor|false A mask of those that are not padding, if there is any.
local RankedRows = {}

---@param self lumet.RankedRows
---@param has_tie lumet.Tensor
local function note_ties(self, has_tie)
  local rows = self.rows
  rows.has_tie = rows.has_tie and rows.has_tie:logical_or(has_tie) or has_tie
end

---@param self lumet.RankedRows
---@param values lumet.Tensor
---@return lumet.Tensor
local function as_rows(self, values)
  return values:reshape(#self.rows.scores, self.depth)
end

---@param self lumet.RankedRows
---@param values lumet.Tensor A row or a column.
---@return lumet.Tensor
local function for_each_item(self, values)
  return (values * core.full({ #self.rows.scores, self.depth }, 1)):flatten()
end

---@type table<string, fun(self: lumet.RankedRows): any>
local FIELDS = {
  order = function(self)
    local scores, kept = self.rows.scores, self.rows.kept
    local _, order = scores:topk(math.min(self.depth + 1, scores:size(1)))
    local best = scores:take_along_axis(order)
    local is_tie = best:slice(1, 1):eq(best:slice(1, 0, -1))
    local counts = kept and kept:take_along_axis(order)
    note_ties(
      self,
      (
        counts and is_tie:logical_and(counts:slice(1, 1):logical_or(counts:slice(1, 0, -1)))
        or is_tie
      ):any(1)
    )
    return order:slice(1, 0, self.depth)
  end,
  listed = function(self)
    return self.rows.kept and self.rows.kept:take_along_axis(self.order) or false
  end,
  relevance = function(self)
    return self.rows.relevance:take_along_axis(self.order):astype("float64"):flatten()
  end,
  relevant = function(self)
    return self.relevance:gt(0)
  end,
  position = function(self)
    return core.iota({ #self.rows.scores, self.depth }, 1):flatten()
  end,
  ahead = function(self)
    return self.position
  end,
  tied = function(self)
    return core.full(#self.rows.scores * self.depth, 1)
  end,
}

local CLASS = {
  __index = function(self, name)
    if FIELDS[name] then
      self[name] = FIELDS[name](self)
      return self[name]
    end
    return RankedRows[name]
  end,
}

---@param relevance lumet.Tensor
---@param scores lumet.Tensor
---@param kept lumet.Tensor? A mask without the padding.
---@return lumet.RankedRows
function RankedRows.new(relevance, scores, kept)
  local rows = { relevance = relevance, scores = scores, kept = kept }
  if kept then
    rows.relevance, rows.scores = ops.where(kept, relevance, 0), ops.where(kept, scores, -math.huge)
  end
  return setmetatable({ rows = rows, depth = scores:size(1) }, CLASS)
end

---The queries whose scores have been wrong, since items that were looked at are tied.
---@return lumet.Tensor?
function RankedRows:ties()
  return self.rows.has_tie
end

function RankedRows:top(k)
  local depth = math.min(k or math.huge, self.depth)
  return depth == self.depth and self or setmetatable({ rows = self.rows, depth = depth }, CLASS)
end

function RankedRows:count_relevant()
  return self.rows.relevance:gt(0):sum(1)
end

function RankedRows:sum(values)
  values = as_rows(self, values)
  return (self.listed and ops.where(self.listed, values, 0) or values):sum(1)
end

function RankedRows:query_sum(values)
  return for_each_item(self, self:sum(values):expand_dims(1))
end

function RankedRows.tie_sum(_, values)
  return values:astype("float64")
end

function RankedRows:count_ahead(mask)
  return as_rows(self, mask):cumsum():flatten() - mask
end

function RankedRows:in_top(k)
  return (k - self.position):clip(0, 1)
end

function RankedRows:first_relevant()
  return self:count_ahead(self.relevant):eq(0):logical_and(self.relevant):astype("float64")
end

function RankedRows:at_first_relevant(score)
  local scores, relevant = self.rows.scores, self.rows.relevance:gt(0)
  local best = ops.where(relevant, scores, -math.huge):max(1, true)
  local has_any = self:count_relevant():gt(0)
  note_ties(self, scores:eq(best):sum(1):ne(1):logical_and(has_any))
  return ops.where(has_any, score(scores:gt(best):sum(1)), 0)
end

function RankedRows:best_first(values)
  values = as_rows(self, values)
  return (self.listed and ops.where(self.listed, values, -math.huge) or values)
    :topk(self.depth)
    :flatten()
end

---@param count integer
---@return lumet.Tensor
local function discounts(count)
  return 1 / (core.iota({ 1, count }, 1) + 2):log2()
end

function RankedRows:discounted_sum(gains, k)
  local counts = self.position:lt(k or math.huge)
  return self:sum(ops.where(counts, gains * for_each_item(self, discounts(self.depth)), 0))
end

function RankedRows:ideal_sum(gain, k)
  local depth = self:top(k).depth
  return (gain(self.rows.relevance:topk(depth):astype("float64")) * discounts(depth)):sum(1)
end

return RankedRows
