---`lumet.check`: tries a script against the laws, and finds the smallest input that breaks each.
local core = require("lumet.core")
local data = require("lumet.check.data")
local differ = require("lumet.state.differ")
local explain = require("lumet.explain")
local laws = require("lumet.check.laws")
local report = require("lumet.check.report")
local runner = require("lumet.runner")
local suggest = require("lumet.suggest")

local MOST_ROWS, FEWEST_ROWS = 200, 2

---@class lumet.CheckSettings: lumet.Settings
---@field options? table<string, any>
---@field y_true? lumet.Operand With no input at all, seeded data is made up.
---@field y_pred? lumet.Operand
---@field weight? lumet.Operand
---@field extra? table<string, any>
---@field skip? string[] Names of laws to leave out.

---@class lumet.Finding
---@field law string
---@field claim string
---@field verdict "passed"|"failed"|"skipped"
---@field detail string The breach and its likely fix, or why it was skipped.

---pcall, but a time limit or an interruption still ends the check.
---@param action function
---@return boolean ok
---@return any
local function attempt(action, ...)
  local ok, value = pcall(action, ...)
  if not ok and core.stopped() then
    error(value, 0)
  end
  return ok, value
end

---@param subject lumet.Subject
---@param rows lumet.Rows
---@return any
local function result_of(subject, rows)
  return rows:feed(subject.new()):result()
end

---@param result any
---@return boolean
local function is_finite(result)
  if type(result) ~= "table" then
    return core.methods.isfinite(result) == 1
      or type(result) ~= "number" and result:isfinite():any() == 1
  end
  for _, field in pairs(result) do
    if not is_finite(field) then
      return false
    end
  end
  return true
end

---The first kind of data on which the result is finite and depends on the values; or failing that,
---the first that is accepted.
---@param subject lumet.Subject
---@param member lumet.Member
---@return lumet.Rows
---@return string kind
local function make_up_data(subject, member)
  local fallback, fallback_kind, first_failure
  for _, make_extra in ipairs(data.extras(member.origin.source)) do
    for _, kind in ipairs(data.kinds(not member.origin.is_stock and member.origin.source or nil)) do
      local y_true, y_pred = kind[2](1)
      local rows = data.of(y_true, y_pred, nil, make_extra(y_pred, 1))
      local ok, result = attempt(result_of, subject, rows)
      local other_ok, other = attempt(result_of, subject, rows:slice(0, 13))
      if ok and other_ok and is_finite(result) and differ.find(result, other) then
        return rows, kind[1]
      elseif ok and not fallback then
        fallback, fallback_kind = rows, kind[1]
      end
      first_failure = first_failure or not ok and result
    end
  end
  if not fallback then
    local message =
      "%s accepts none of the data that check can make up, so give it some of yours (--data). On plain numbers: %s"
    error(message:format(member.name, first_failure), 0)
  end
  return fallback, fallback_kind
end

---@param subject lumet.Subject
---@param rows lumet.Rows
---@return string?
local function why_no_weights(subject, rows)
  local definition = subject.definition
  local parameter = debug.getlocal(definition.update, definition.is_formula and 3 or 4)
  local member = subject.new().members[1]
  local ok, failure = attempt(result_of, subject, rows:with({ weight = data.weights(rows.count) }))
  local has_parameter = definition.inputs >= 3 and parameter ~= "_"
  if
    not has_parameter
    and not (
      member.mean and member:rehearse(member.state, rows --[[@as lumet.Batch]]):ndim() > 0
    )
  then
    return "update takes no weights"
  end
  local is_refusal = not ok and failure:lower():gsub("^.-:%d+: ", ""):find("weight")
  return is_refusal
      and not failure:find("attempt to")
      and not failure:find("line up")
      and "the script refuses weights"
    or nil
end

---Drops runs of rows, ever shorter, for as long as the law still breaks in the same way.
---@param law lumet.Law
---@param subject lumet.Subject
---@param rows lumet.Rows
---@param breach lumet.Breach
---@return lumet.Rows
---@return lumet.Breach
local function shrink(law, subject, rows, breach)
  local run = math.floor(rows.count / 2)
  while run >= 1 do
    local start = 0
    while start < rows.count and rows.count - run >= FEWEST_ROWS do
      local all = core.iota(rows.count, 0)
      local fewer = rows:take(all:filter(all:lt(start):logical_or(all:ge(start + run))):totable())
      local ok, found = attempt(law.test, subject, fewer)
      if
        ok
        and found
        and found.raised == breach.raised
        and (found[2] == found[2] or breach[2] ~= breach[2])
      then
        rows, breach = fewer, found
      else
        start = start + run
      end
    end
    run = math.floor(run / 2)
  end
  return rows, breach
end

---@param law lumet.Law
---@param subject lumet.Subject
---@param rows lumet.Rows
---@return "passed"|"failed"|"skipped" verdict
---@return string detail
local function try(law, subject, rows)
  local excuse = law.excuse and law.excuse(subject, rows)
  if excuse then
    return "skipped", excuse
  end
  local ok, breach = attempt(law.test, subject, rows)
  if ok and not breach and law.weighted and not (subject.no_weights or rows.weight) then
    rows = rows:with({ weight = data.weights(rows.count) })
    ok, breach = attempt(law.test, subject, rows)
  end
  if not ok then
    return "skipped", "the script fails on the rows to compare with: " .. breach:match("[^\n]*")
  elseif not breach then
    return "passed", ""
  elseif not law.whole then
    rows, breach = shrink(law, subject, rows, breach)
  end
  if not subject.definition.fields.result then
    breach.fix = breach.fix or law.short_form_fix
  end
  return "failed", report.describe(law, rows, breach)
end

---@param settings lumet.CheckSettings
---@return boolean
local function has_data(settings)
  return (settings.y_true or settings.y_pred or next(settings.extra or {})) ~= nil
end

---@param settings lumet.CheckSettings
---@return lumet.Rows?
local function given_rows(settings)
  if not has_data(settings) then
    return nil
  end
  local rows = data.of(settings.y_true, settings.y_pred, settings.weight, settings.extra)
  if rows.count <= FEWEST_ROWS then
    core.fail(("a check needs more than %d rows; give more, or none"):format(FEWEST_ROWS), "usage")
  elseif rows.count > MOST_ROWS then -- from all over, since files are often sorted
    return rows:take((core.iota(MOST_ROWS, 0) * rows.count / MOST_ROWS):floor():totable())
  end
  return rows
end

---@param lists table<string, string[]?> Names of laws, by the reason to give.
---@return table<string, string|false>
local function laws_to_skip(lists)
  local skipped, names = {}, {}
  for i, law in ipairs(laws) do
    skipped[law.name], names[i] = false, law.name
  end
  for _, reason in ipairs(suggest.names(lists)) do
    for _, name in ipairs(lists[reason]) do
      if skipped[name] == nil then
        core.fail(("there is no law '%s'; %s"):format(name, suggest.instead(name, names)), "usage")
      end
      skipped[name] = reason
    end
  end
  return skipped
end

---@param member lumet.Member
---@param settings lumet.CheckSettings
---@return string title
---@return lumet.Finding[]
local function examine(member, settings)
  local subject = { definition = member.definition }
  local skipped = laws_to_skip({
    ["as asked"] = settings.skip,
    ["it is in the script's skip_laws"] = member.definition.fields.skip_laws,
  })
  function subject.new()
    local origin = member.origin
    local returned = origin.load and origin.load() or member.definition.fields
    return runner.of(returned, member.options, member.name, member.name, origin)
  end
  local rows, kind = given_rows(settings), "your data"
  if rows then
    result_of(subject, rows)
  else
    rows, kind = make_up_data(subject, member)
    kind = "made-up " .. kind
  end
  subject.no_weights = why_no_weights(subject, rows)
  local findings = {}
  for i, law in ipairs(laws) do
    local verdict, detail = "skipped", skipped[law.name] or ""
    if i > 1 and findings[1].verdict == "failed" and not member.origin.load then
      detail = "hidden state would spoil it"
    elseif not skipped[law.name] then
      verdict, detail = try(law, subject, rows)
    end
    findings[i] = { law = law.name, claim = law.claim, verdict = verdict, detail = detail }
  end
  return ("%s, on %d rows of %s"):format(member.name, rows.count, kind), findings
end

local check = {}

---For a spec: `assert(lumet.check("my_metric.lua"))`.
---@param metric string|table|function What `lumet.new` takes, or gives.
---@param settings? lumet.CheckSettings
---@return boolean passed
---@return string report
---@return lumet.Finding[] findings
function check.run(metric, settings)
  settings = settings or {}
  local checked = runner.is_one(metric) and metric or runner.new(metric, settings.options, settings)
  ---@cast checked lumet.Runner
  if #checked.members > 1 then
    core.fail("check takes one metric at a time", "usage")
  end
  local title, findings = explain.muted(examine, checked.members[1], settings)
  local passed = true
  for _, finding in ipairs(findings) do
    passed = passed and finding.verdict ~= "failed"
  end
  if not (passed or has_data(settings)) then
    title = title
      .. "\nThe data's shape was a guess. If the script is for another, have it refuse this one with lumet.expect, or give rows of your own (--data)."
  end
  return passed, report.text(title, findings), findings
end

return check
