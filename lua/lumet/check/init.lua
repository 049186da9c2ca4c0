---`lumet.check`: tries a script against the laws, and finds the smallest input that breaks each.
local columns = require("lumet.columns")
local core = require("lumet.core")
local data = require("lumet.check.data")
local differ = require("lumet.state.differ")
local errors = require("lumet.runtime.errors")
local hints = require("lumet.runtime.hints")
local laws = require("lumet.check.laws")
local loader = require("lumet.runtime.scripts.loader")
local report = require("lumet.check.report")
local collections = require("lumet.runtime.collection")
local samples = require("lumet.check.samples")
local sandbox = require("lumet.runtime.scripts.sandbox")
local suggest = require("lumet.runtime.suggest")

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

---@return string
local function how_to_give_rows()
  return hints.either("--data", "y_true and y_pred")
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
---the first with a finite result, or the first that is accepted.
---@param subject lumet.Subject
---@param instance lumet.Instance
---@return lumet.Rows
---@return string kind
local function make_up_data(subject, instance)
  local fallback, fallback_kind, fallback_is_finite, first_failure
  for _, sample in ipairs(samples.for_script(instance)) do
    if fallback and sample.kind.is_large then
      break
    end
    local rows = sample.make(1)
    local ok, result = attempt(subject.final_result_of, rows)
    local function differs_on(other_rows)
      local other_ok, other = attempt(subject.result_of, other_rows)
      return other_ok and differ.find(result, other)
    end
    local is_sound = ok and is_finite(result)
    if
      is_sound
      and (differs_on(rows:slice(0, math.ceil(0.55 * rows.count))) or differs_on(sample.make(21)))
    then
      return rows, sample.kind[1]
    elseif ok and (not fallback or is_sound and not fallback_is_finite) then
      fallback, fallback_kind, fallback_is_finite = rows, sample.kind[1], is_sound
    end
    first_failure = first_failure or not ok and ("On %s: %s"):format(sample.kind[1], result)
  end
  if not fallback then
    local message =
      "%s accepts none of the data that check can make up, so give it some of yours (%s). %s"
    error(message:format(instance.name, how_to_give_rows(), first_failure), 0)
  end
  return fallback, fallback_kind
end

---@param subject lumet.Subject
---@param rows lumet.Rows
---@return string?
local function why_no_weights(subject, rows)
  local definition = subject.definition
  local parameter = debug.getlocal(definition.update, definition.is_formula and 3 or 4)
  local instance = subject.new().instances[1]
  local ok, failure =
    attempt(subject.result_of, rows:with({ weight = samples.weights(rows.count) }))
  local has_parameter = parameter ~= "_" and not instance:signature().drops_weight
  if
    not has_parameter
    and not (
      instance.mean and instance:rehearse(instance.state, rows --[[@as lumet.Batch]]):ndim() > 0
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

---The rows again, with each three sharing a prediction, and then sharing a label.
---@param rows lumet.Rows
---@return lumet.Rows[]
local function with_ties(rows)
  local firsts, tied = (core.iota(rows.count, 0) / 3):floor() * 3, {}
  for _, name in ipairs({ "y_pred", "y_true" }) do
    local has_numbers = columns.kind(rows[name]) == "numbers"
    tied[#tied + 1] = has_numbers and rows:with({ [name] = rows[name]:take(firsts, 0) }) or nil
  end
  return tied
end

---@param subject lumet.Subject
---@param rows lumet.Rows
---@return string? cause
---@return string? fix If that cause is certain.
local function randomness_in(subject, rows)
  local script = subject.origin.script
  local code = script and loader.bundle(script):gsub("%-%-[^\n]*", "") or ""
  for _, hook in pairs(not script and subject.definition.fields or {}) do
    code = code .. (select(2, pcall(string.dump, hook, true)) or "")
  end
  local draws = code:find("%f[%w_]random")
  local ok, varies = attempt(function()
    return differ.find(subject.result_of(rows), subject.result_of(rows))
  end)
  if ok and varies and (draws or script) then
    return "randomness, since the same rows gave two results",
      "leave the randomness out, or if it is meant, list the laws that it breaks in skip_laws"
  end
  return draws
      and "randomness: even with a seed, which numbers a row gets depends on its place in its batch"
    or nil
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
  local given, ok, breach = rows, attempt(law.test, subject, rows)
  if ok and not breach and law.weighted and not (subject.no_weights or rows.weight) then
    rows = rows:with({ weight = samples.weights(rows.count) })
    ok, breach = attempt(law.test, subject, rows)
  end
  for _, tied in ipairs(ok and not breach and law.tied and with_ties(rows) or {}) do
    local is_accepted, found = attempt(law.test, subject, tied)
    if is_accepted and found and not breach then
      rows, breach = tied, found
    end
  end
  if not ok then
    return "skipped", "the script fails on the rows to compare with: " .. breach:match("[^\n]*")
  elseif not breach then
    return "passed", law.remark and law.remark(subject, rows) or ""
  elseif not law.whole then
    rows, breach = shrink(law, subject, rows, breach)
    local cause, fix = randomness_in(subject, given)
    if not breach.raised then
      breach.cause, breach.fix = cause, fix or breach.fix
    end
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
  local skipped, names = { lowering = false }, {} ---@type table<string, string|false>, string[]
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

---@param instance lumet.Instance
---@return lumet.Subject
local function subject_of(instance)
  local origin = sandbox.copy(instance.origin)
  origin.settings = { exact_text = true } -- the labels are class ids by now
  local subject = { definition = instance.definition, origin = origin }
  function subject.new()
    local returned = origin.load and origin.load() or instance.definition.fields
    local made = collections.of(returned, instance.options, instance.name, instance.name, origin)
    -- The rows are clear as a whole, though a few of them may not be.
    return rawset(made, "result", made.result_so_far)
  end
  function subject.final_result_of(rows)
    return rawset(rows:feed(subject.new()), "result", nil):result()
  end
  function subject.result_of(...)
    local fed = subject.new()
    for _, rows in ipairs({ ... }) do
      rows:feed(fed)
    end
    return fed:result()
  end
  function subject.other_results()
    local list, at = samples.for_script(instance), 0
    return function()
      while list[at + 1] and not list[at + 1].kind.is_large do
        at = at + 1
        local ok, result = attempt(subject.final_result_of, list[at].make(1))
        if ok then
          return result
        end
      end
    end
  end
  return subject
end

---@param instance lumet.Instance
---@param settings lumet.CheckSettings
---@return string title
---@return lumet.Finding[]
local function examine(instance, settings)
  local subject = subject_of(instance)
  local skipped = laws_to_skip({
    ["as asked"] = settings.skip,
    ["it is in the script's skip_laws"] = instance.definition.fields.skip_laws,
  })
  local rows, kind = given_rows(settings), "your data"
  if rows then
    subject.final_result_of(rows)
  else
    rows, kind = make_up_data(subject, instance)
    kind = "made-up " .. kind
  end
  subject.no_weights = why_no_weights(subject, rows)
  local findings, has_hidden_state = {}, false
  for i, law in ipairs(laws) do
    local verdict, detail = "skipped", skipped[law.name] or ""
    if has_hidden_state then
      detail = "hidden state would spoil it"
    elseif not skipped[law.name] then
      verdict, detail = try(law, subject, rows)
    end
    has_hidden_state = has_hidden_state
      or law.name == "reset" and verdict == "failed" and not instance.origin.load
    findings[i] = { law = law.name, claim = law.claim, verdict = verdict, detail = detail }
  end
  findings.remark = not skipped.lowering and require("lumet.check.lowers")(subject.new(), rows)
    or nil
  return ("%s, on %d rows of %s"):format(instance.name, rows.count, kind), findings
end

local check = {}

---@param checked lumet.Collection
---@param settings lumet.CheckSettings With rows as its hooks would get them.
---@return boolean passed
---@return string report
---@return lumet.Finding[] findings
function check.run(checked, settings)
  if #checked.instances > 1 then
    core.fail("check takes one metric at a time", "usage")
  end
  local title, findings = errors.muted(examine, checked.instances[1], settings)
  local passed, data_may_matter = true, false
  for _, finding in ipairs(findings) do
    passed = passed and finding.verdict ~= "failed"
    data_may_matter = data_may_matter or finding.verdict == "failed" and finding.law ~= "conditions"
  end
  if data_may_matter and not has_data(settings) then
    title = title
      .. "\nThe data's shape was a guess. If the script is for another, have it refuse this one with lumet.expect, or give rows of your own ("
      .. how_to_give_rows()
      .. ")."
  end
  return passed, report.text(title, findings), findings
end

return check
