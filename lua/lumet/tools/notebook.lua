---What Python has Lua do with results: tables, plots, gates and pages. Each takes a request that
---lumet/_evaluation/views.py has written as a Lua table, and gives text.
local core = require("lumet.core")
local figures = require("lumet.tools.report.figures")
local findings = require("lumet.tools.report.findings")
local report = require("lumet.tools.report")

local actions = {}

---@param request table
---@return lumet.View
local function view_in(request)
  local view = findings.view_of_result(request.result, request.classes)
  view.labels = view.results == request.result and request.order or view.labels
  return view
end

---@param request table
---@return string json
function actions.table(request)
  local view = view_in(request)
  if request.order and not findings.is_evaluation(request.result) then -- so that a dict keeps its order
    view.labels, view.results = request.order, request.result
  end
  local sheet = require("lumet.tools.report.sheets").table(view)
  return require("lumet.tools.report.cells").json(sheet)
end

---@param request table
---@return string svg
function actions.plot(request)
  local titles = { request.xlabel or "x", request.ylabel or "y" }
  local found = request.y and { figures.of_pair(request.result, request.y, titles, "curves") }
    or figures.find(view_in(request), true)
  for _, figure in ipairs(found) do
    figure.title = request.title
        and (found[2] and request.title .. ": " .. figure.title or request.title)
      or figure.title
  end
  return report.svg(found)
end

---@param request table
---@return string # The input that a key of `by` cuts up.
function actions.input_of(request)
  return require("lumet.tools.evaluation.keys").new(request.key).input
end

---Judges an evaluation's latest result, and writes its page.
---@param request table
---@param evaluation lumet.Evaluation
---@return string failures Each on a line.
function actions.conclude(request, evaluation)
  local gate, view =
    require("lumet.tools.gate"), findings.view(evaluation, rawget(evaluation, "latest"))
  local named = { labels = request.labels, results = {}, better = {}, headings = {} }
  named.plan, named.columns = view.plan, request.columns
  for _, part in ipairs({ "results", "better", "headings" }) do
    for i, label in ipairs(view.labels) do -- which in a collection are not the user's
      named[part][request.labels[i]] = view[part][label]
    end
  end
  local checks = gate.judge(named, request.require, request.fail_if_worse)
  if request.report then
    report.expect_ending(request.report, "html")
    core.write_file(request.report, require("lumet.tools.report.page")(named, { checks = checks }))
  end
  return table.concat(gate.messages(checks), "\n")
end

---@param shape integer[]
---@param dtype lumet.DType
---@param hex string
---@return lumet.Tensor
local function array(shape, dtype, hex)
  return hex == "" and core.full(shape, 0) or core.from_hex(hex, dtype):reshape(shape)
end

---@param metric lumet.Collection|lumet.Evaluation
---@param action string
---@param request string
---@return string
return function(metric, action, request)
  return actions[action](
    assert(load("return " .. request, "=request", "t", { array = array }))(),
    metric
  )
end
