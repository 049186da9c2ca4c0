---Feeds one batch to some members, as a transaction: all of them count it, or none does.
local core = require("lumet.core")
local explain = require("lumet.explain")
local state = require("lumet.state")

local next, run_batch, handler = next, core.run_batch, explain.handler

-- State this small is copied before, and walked after, every update. Larger state is only as often
-- as updates have paid for it, which keeps a growing table from making them quadratic.
local FREE_ENTRIES, CREDIT_PER_UPDATE, CREDIT_PER_ROW = 256, 8, 0.25

local NO_EXTRA = setmetatable({}, {
  __newindex = function()
    core.fail("`extra` holds the batch's other inputs, and cannot be changed; keep state in self")
  end,
})

---Members that are updated together.
---@class lumet.Group
---@field members lumet.Member[]
---@field tracking boolean Whether any is a loss.
---@field walked table<lumet.Member, lumet.Snapshot|boolean> During an update: true for empty state, false for state that is too large.
---@field fed integer During an update, how many members have been called.

local update = {}

---@param extra any
---@return table<string, any> inputs
---@return integer? rows
local function extra_inputs(extra)
  if type(extra) ~= "table" then
    core.fail("extra inputs go in a table, by name: { held = positions }", "usage")
  end
  local inputs, rows = {}, nil
  for name, value in pairs(extra) do
    local first = value
    for _ = 0, 8 do
      first = type(first) == "table" and first[1] or first
    end
    local is_array = type(value) == "userdata" or type(value) == "table" and type(first) == "number"
    inputs[name] = is_array and core.tensor(value) or value
    if is_array and inputs[name]:ndim() > 0 or type(first) == "string" and type(value) == "table" then
      rows = math.max(rows or 0, #inputs[name])
    end
  end
  return inputs, rows
end

---@param group lumet.Group
---@param y_true lumet.Tensor?
---@param y_pred lumet.Tensor?
---@param weight lumet.Tensor?
---@param extra table<string, any>
---@param rows integer
local function feed_members(group, y_true, y_pred, weight, extra, rows)
  local members, walked = group.members, group.walked
  local count = #members
  for i = 1, count do
    local member = members[i]
    if count > 1 then
      core.set_in_loss(member.definition.is_loss)
    end
    group.fed = i
    member:feed(y_true, y_pred, weight, extra, rows)
  end
  for i = 1, count do
    local member = members[i]
    if walked[member] == false then
      member.credit = member.credit + CREDIT_PER_UPDATE + CREDIT_PER_ROW * rows
    elseif next(member.state) ~= nil then
      member.entries, member.credit = state.settle(member.state), CREDIT_PER_ROW * rows
    end
  end
end

---Gives false if some member's state is too large to walk this time.
---@param group lumet.Group
---@return boolean
local function take_snapshots(group)
  local members, all = group.members, true
  for i = 1, #members do
    local member = members[i]
    if member.broken then
      error(member.broken, 0)
    end
    local snapshot = next(member.state) == nil
    if not snapshot and member.entries <= FREE_ENTRIES + member.credit then
      snapshot = state.snapshot(member.state, FREE_ENTRIES + member.credit) or false
      member.entries = snapshot and member.entries or 2 * (FREE_ENTRIES + member.credit)
    end
    group.walked[member], all = snapshot, all and snapshot
  end
  return all ~= false
end

---@param group lumet.Group
---@param failure string
local function roll_back(group, failure)
  for i = 1, group.fed do
    local member = group.members[i]
    local snapshot = group.walked[member]
    if snapshot then
      state.restore(snapshot == true and { [member.state] = {} } or snapshot --[[@as lumet.Snapshot]])
    else
      local message = "%s must be reset: an update failed half way, and its state is too large to restore. The failure was: %s"
      member.broken = message:format(member.name, failure)
    end
  end
end

---Warns about the first input that is not finite, once for each member.
---@param group lumet.Group
---@param inputs table<string, any>
---@param first_row integer
local function explain_nan(group, inputs, first_row)
  local cause = "it came from the formula, as the inputs are finite"
  for _, name in ipairs({ "y_pred", "y_true" }) do
    local x = inputs[name] and core.tensor(inputs[name])
    local bad = x and x:isfinite():logical_not()
    if bad and inputs.weight and core.methods.ndim(inputs.weight) == 1 then
      bad = bad:logical_and(core.line_up(inputs.weight, bad))
    end
    if x and bad and bad:any() == 1 then
      local position = bad:argmax()
      local row = first_row + math.floor(position / (x:size() / #x))
      cause = ("%s is %s in row %d (counting from 0); drop such rows, or give them weight 0"):format(name, core.describe(x, position), row)
    end
  end
  for _, member in ipairs(group.members) do
    local value = member.mean and member.mean:value()
    if not member.mean and #group.members == 1 or value and value * 0 ~= 0 then
      member:warn_once("nan", ("%s met NaN or infinity: %s"):format(member.name, cause))
    end
  end
end

---@param members lumet.Member[]
---@return lumet.Group
function update.group(members)
  local tracking = false
  for _, member in ipairs(members) do
    tracking = tracking or member.definition.is_loss
  end
  return { members = members, tracking = tracking, walked = {}, fed = 0 }
end

---@param group lumet.Group
---@param y_true any
---@param y_pred any
---@param weight any
---@param extra any
function update.run(group, y_true, y_pred, weight, extra)
  local members, extra_rows = group.members, nil
  if extra == nil then
    extra = NO_EXTRA
  else
    extra, extra_rows = extra_inputs(extra)
  end
  if not take_snapshots(group) then -- a tensor that no walk will find must not point into the host
    for _, input in next, { y_true, y_pred, weight } do
      core.own(input)
    end
    for _, input in next, extra do
      core.own(input)
    end
  end
  group.fed = 0
  local first_row = members[1].rows
  local rows, outcome = run_batch(feed_members, handler, group, y_true, y_pred, weight, extra, first_row, group.tracking, extra_rows)
  if not rows then
    local culprit = members[group.fed]
    if culprit and not outcome:find(":%d+: ") then
      outcome = culprit.definition.place .. outcome
    end
    roll_back(group, outcome)
    error(outcome, 0)
  end
  local unexplained = false
  for i = 1, #members do
    local member = members[i]
    member.rows = member.rows + rows
    unexplained = unexplained or not (outcome or member.warned.nan)
  end
  if unexplained then
    explain_nan(group, { y_true = y_true, y_pred = y_pred, weight = weight }, first_row)
  end
end

return update
