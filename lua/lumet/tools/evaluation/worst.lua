---The rows on which one metric is worst, in each group. It holds those, and few others.
local core = require("lumet.core")
local new_scorer = require("lumet.tools.evaluation.row_scores")
local rows = require("lumet.tools.evaluation.rows")
local text = require("lumet.tools.report.text")

local ops = core.methods

-- The first rows decide how all are scored, however they fall into batches.
local FIRST_ROWS, MOST_AT_ONCE = 256, 2 ^ 15

---@class lumet.WorstRow
---@field row integer Its position, from 0.
---@field measure string What `value` is.
---@field value number
---@field baseline number? The same for the first baseline.
---@field predicted (string|number)? The class with the highest score.
---@field columns table<string, any> The inputs, as they were given.

---@class lumet.Worst
---@field instance lumet.Instance
---@field plan lumet.Plan
---@field scorer lumet.RowScorer?
---@field waiting { inputs: lumet.Inputs[], given: lumet.Inputs[], ids: lumet.Tensor[], rows: integer }
---@field scored integer How many rows.
---@field given lumet.Inputs? The rows that are kept, worst first;
---@field facts table<string, lumet.Tensor>? and their scores, places and groups.
local Worst = {}
Worst.__index = Worst

---@param instance lumet.Instance
---@param plan lumet.Plan
---@return lumet.Worst
function Worst.new(instance, plan)
  local waiting = { inputs = {}, given = {}, ids = {}, rows = 0 }
  return setmetatable({ instance = instance, plan = plan, waiting = waiting, scored = 0 }, Worst)
end

---The positions of each group's worst rows, worst first. NaN is worst of all; ties keep their order.
---@param facts table<string, lumet.Tensor>
---@param most integer
---@return lumet.Tensor
local function choose(facts, most)
  local order = ops.where(facts.badness:isnan(), -math.huge, -facts.badness):argsort()
  order = order:take((-facts.wrong):take(order):argsort())
  local groups = facts.group:take(order)
  local by_group = groups:argsort()
  local sorted = groups:take(by_group)
  local places = core.iota(#order, 0) - sorted:searchsorted(sorted)
  return order:take(by_group:filter(places:lt(most)):sort())
end

---@param inputs lumet.Inputs
---@param given lumet.Inputs
---@param ids lumet.Tensor
function Worst:score(inputs, given, ids)
  local scorer, count, baseline = assert(self.scorer), #ids, self.plan.baselines[1]
  local own = scorer.score(inputs, "y_pred")
  local other = baseline and scorer.score(inputs, baseline) or { value = 0, counts = 1 }
  local facts = {
    row = core.iota(count, 0) + self.scored,
    group = ids,
    value = own.value,
    baseline = baseline and other.value,
    predicted = own.predicted,
    badness = scorer.sign * (own.value - other.value),
    wrong = (own.wrong or core.full(count, 0)) - (other.wrong or 0),
  }
  local counted = core.iota(count, 0):filter(own.counts:logical_and(other.counts))
  local chosen = counted:take(choose(rows.take(facts, counted), self.plan.worst))
  self.scored = self.scored + count
  if #chosen == 0 then
    return
  end
  facts, given = rows.take(facts, chosen), rows.take(given, chosen)
  if self.facts then
    facts, given = rows.join({ self.facts, facts }), rows.join({ self.given, given })
    chosen = choose(facts, self.plan.worst)
    facts, given = rows.take(facts, chosen), rows.take(given, chosen)
  end
  self.facts, self.given = rows.own(facts), rows.own(given)
end

function Worst:score_waiting()
  local waiting = self.waiting
  if waiting.rows == 0 then
    return
  end
  self.waiting = { inputs = {}, given = {}, ids = {}, rows = 0 }
  local inputs, given, ids =
    rows.join(waiting.inputs), rows.join(waiting.given), ops.concat(waiting.ids)
  self.scorer = self.scorer
    or new_scorer(
      self.instance,
      rows.own(rows.take(inputs, core.iota(math.min(#ids, FIRST_ROWS), 0)))
    )
  for start = 0, #ids - 1, MOST_AT_ONCE do
    local positions = core.iota(math.min(#ids - start, MOST_AT_ONCE), 0) + start
    self:score(rows.take(inputs, positions), rows.take(given, positions), ids:take(positions))
  end
end

---@param inputs lumet.Inputs As scripts get them.
---@param given lumet.Inputs As they came, spare ones included.
---@param ids lumet.Tensor Each row's group.
function Worst:add(inputs, given, ids)
  local waiting = self.waiting
  table.insert(waiting.inputs, inputs)
  table.insert(waiting.given, given)
  table.insert(waiting.ids, ids)
  waiting.rows = waiting.rows + #ids
  if waiting.rows >= FIRST_ROWS then
    return self:score_waiting()
  end
  rows.own(inputs)
  rows.own(given)
end

---@param dropped lumet.Tensor? The positions of rows that the host left out, ascending.
---@return lumet.WorstRow[] all
---@return table<integer, lumet.WorstRow[]> by_group From 0.
function Worst:result(dropped)
  self:score_waiting()
  local all, by_group, facts = text.list({}), {}, {}
  for name, column in pairs(self.facts or {}) do
    if name == "row" and dropped then
      column = column + (dropped - core.iota(#dropped, 0)):searchsorted(column, "right")
    end
    facts[name] = column:totable()
  end
  local classes = (self.instance.labels.numbering or {}).names or {}
  for i, cells in ipairs(self.given and rows.each(self.given) or {}) do
    local group, predicted = facts.group[i], facts.predicted and facts.predicted[i]
    local found = {
      row = math.floor(facts.row[i]),
      measure = self.scorer.measure,
      value = facts.value[i],
      baseline = facts.baseline and facts.baseline[i],
      predicted = predicted and classes[predicted + 1] or predicted,
      columns = cells,
    }
    all[#all + 1] = #all < self.plan.worst and found or nil
    by_group[group] = by_group[group] or text.list({})
    table.insert(by_group[group], found)
  end
  return all, by_group
end

return Worst
