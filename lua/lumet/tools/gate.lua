---`--require` and `--fail-if-worse`: whether results are good enough. What is not known to be, is not.
local core = require("lumet.core")
local findings = require("lumet.tools.report.findings")
local hints = require("lumet.runtime.hints")
local sheets = require("lumet.tools.report.sheets")
local suggest = require("lumet.runtime.suggest")
local text = require("lumet.tools.report.text")

local MOST_SHOWN = 10

---@type table<string, { below: boolean?, equal: boolean?, above: boolean? }>
local COMPARISONS = {
  ["<"] = { below = true },
  ["<="] = { below = true, equal = true },
  ["=="] = { equal = true },
  ["!="] = { below = true, above = true },
  [">="] = { equal = true, above = true },
  [">"] = { above = true },
}

---@class lumet.Requirement
---@field text string
---@field label string
---@field rest string What follows the label in its name, as in ".macro.f1.low".
---@field index string? The class or position in brackets after that.
---@field allows { below: boolean?, equal: boolean?, above: boolean? }
---@field bound number

---@class lumet.Check
---@field text string What was asked.
---@field failures string[] Why it is not so.

local gate = {}

---@param typed string
---@param fault string
---@return any # It never returns.
local function refuse(typed, fault)
  return core.fail(("the requirement '%s' %s"):format(typed, fault), "usage")
end

---The label that a name starts with. Its options may be left out, unless that leaves two alike.
---@param name string
---@param labels string[]
---@return string? label
---@return string rest
local function split_label(name, labels)
  local spellings, best = {}, nil
  for _, label in ipairs(labels) do
    local stem = label:match("^([%w_]+)%(")
    if stem then
      spellings[stem] = spellings[stem] == nil and label
    end
  end
  for _, label in ipairs(labels) do
    spellings[label] = label
  end
  for spelling, label in pairs(spellings) do
    local fits = label
      and name:sub(1, #spelling) == spelling
      and (name .. "."):find("^[.[]", #spelling + 1)
    best = fits and #spelling > #(best or "") and spelling or best
  end
  return spellings[best], name:sub(#(best or "") + 1)
end

---@param typed string Such as "f1 >= 0.9".
---@param labels string[]
---@return lumet.Requirement
function gate.parse(typed, labels)
  local name, operator, number = typed:match("^%s*(.-)%s*([<>=!]=?)%s*([^<>=%s]+)%s*$")
  local bound = tonumber(number or "")
  if not (bound and COMPARISONS[operator]) then
    refuse(
      typed,
      "must be a result, one of < <= == != >= >, and a number, as in 'f1 >= 0.9'; mind the quotes"
    )
  end
  local label, rest = split_label(name, labels)
  if not label then
    refuse(typed, "names no result; " .. suggest.instead(name, labels))
  end
  local path, index = rest:match("^(.-)%[(.*)%]$")
  return {
    text = typed,
    label = label,
    rest = path or rest,
    index = index,
    allows = COMPARISONS[operator],
    bound = bound,
  }
end

---@param measure lumet.Quantity
---@param line lumet.Line
---@return string
local function place_of(measure, line)
  return (line.against and " against " .. line.against or "")
    .. (line.group and " where " .. findings.describe(measure.keys, line.group) or "")
end

---The names that a measure answers to, each with the field that it means.
---@param measure lumet.Quantity
---@return table<string, { field: string, is_whole: boolean }>
local function names_of(measure)
  local names, line, path = {}, measure.lines[1], measure.name:sub(#measure.label + 1)
  for _, scope in ipairs({ "", measure.keys[1] and ".all" or nil }) do
    names[path .. scope] = { field = line.value and "value" or "model", is_whole = scope ~= "" }
    for _, field in ipairs(findings.NUMBERS) do
      names[path .. scope .. "." .. field] = line[field]
        and { field = field, is_whole = scope ~= "" }
    end
  end
  return names
end

---@param view lumet.View
---@param requirement lumet.Requirement
---@return string[] failures
local function try(view, requirement)
  local failures, known, tried = {}, {}, 0
  for _, measure in ipairs(findings.measures(view, requirement.label)) do
    local names = names_of(measure)
    local meant = names[requirement.rest]
    for name in pairs(names) do
      known[requirement.label .. name] = true
    end
    for _, line in ipairs(meant and sheets.elements(view, measure) or {}) do
      local index = line.index and line.index .. (line.index2 and "," .. line.index2 or "")
      local number, bound, allows = line[meant.field], requirement.bound, requirement.allows
      local is_undefined = not index and number ~= number
      if
        not (meant.is_whole and line.group)
        and (is_undefined or (requirement.index or index) == index)
      then
        tried = tried + 1
        if
          not (
            allows.below and number < bound
            or allows.equal and number == bound
            or allows.above and number > bound
          )
        then
          local shown = tonumber(text.number(number)) == bound and text.exact(number)
            or text.number(number)
          failures[#failures + 1] = ("it is %s%s%s"):format(
            shown,
            index and (" at [%s]"):format(index) or "",
            place_of(measure, line)
          )
        end
      end
    end
  end
  if tried == 0 then
    local name = requirement.label .. requirement.rest
    local choices = suggest.names(known)
    refuse(
      requirement.text,
      known[name] and "names no entry of " .. name
        or "names no result; " .. suggest.instead(name, choices)
    )
  end
  return failures
end

---@param label string
---@param why string
---@param name string Of one of its numbers.
local function refuse_verdict(label, why, name)
  local message =
    "%s has no verdict, since it %s; in place of %s, require '%s.high >= 0' if higher is better, or '%s.low <= 0' if lower is"
  core.fail(
    message:format(label, why, hints.either("--fail-if-worse", "fail_if_worse"), name, name),
    "usage"
  )
end

---@param view lumet.View
---@param label string
---@return string[] failures
local function find_worse(view, label)
  local failures, measures = {}, findings.measures(view, label)
  local measure = measures[1]
  if #measures ~= 1 or measure.is_array then
    refuse_verdict(label, "gives several numbers", measure and measure.name or label)
  end
  for _, line in ipairs(measure.lines) do
    local is_worse = view.better[label] == "higher" and line.high < 0
      or view.better[label] == "lower" and line.low > 0
    if is_worse then
      failures[#failures + 1] = ("it is %s, and %s's is %s%s"):format(
        text.number(line.model),
        line.against or view.plan.baselines[1],
        text.number(line.baseline),
        place_of(measure, { group = line.group })
      )
    elseif not line.group and line.low ~= line.low then
      failures[#failures + 1] = "there is no interval to judge by" .. place_of(measure, line)
    end
  end
  return failures
end

---Finds the faults in a call that need no data to be seen.
---@param view lumet.View It need have no results.
---@param typed string[] The requirements.
---@param forbids_worse boolean
---@return lumet.Requirement[]
function gate.prepare(view, typed, forbids_worse)
  local requirements = {}
  for i, words in ipairs(typed) do
    requirements[i] = gate.parse(words, view.labels)
  end
  for _, label in ipairs(forbids_worse and view.labels or {}) do
    if not (view.plan and view.plan.baseline and view.plan.ci) then
      core.fail("failing if worse needs a baseline and an interval; use compare", "usage")
    elseif not view.better[label] then
      refuse_verdict(label, "does not say which way is `better`", label)
    end
  end
  return requirements
end

---@param view lumet.View
---@param typed string[]
---@param forbids_worse boolean
---@return lumet.Check[]
function gate.judge(view, typed, forbids_worse)
  local checks = {}
  for i, requirement in ipairs(gate.prepare(view, typed, forbids_worse)) do
    checks[i] = { text = requirement.text, failures = try(view, requirement) }
  end
  for _, label in ipairs(forbids_worse and view.labels or {}) do
    checks[#checks + 1] =
      { text = label .. " must be no worse than a baseline", failures = find_worse(view, label) }
  end
  return checks
end

---@param checks lumet.Check[]
---@return string[] messages One for each failure.
function gate.messages(checks)
  local messages = {}
  for _, check in ipairs(checks) do
    for i = 1, math.min(#check.failures, MOST_SHOWN + 1) do
      local why = i > MOST_SHOWN and ("and %d more"):format(#check.failures - MOST_SHOWN)
        or check.failures[i]
      messages[#messages + 1] = text.plain(("failed: %s: %s"):format(check.text, why))
    end
  end
  return messages
end

return gate
