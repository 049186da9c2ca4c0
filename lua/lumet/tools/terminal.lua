---What the command line has Lua do: reports, gates, the prompt, and new scripts. Each gives text or nil.
local console = require("lumet.runtime.console")
local core = require("lumet.core")
local hints = require("lumet.runtime.hints")
local host = require("lumet.runtime.host")
local inputs = require("lumet.runtime.inputs")

local MOST_WARNINGS = 100

local terminal = {}

---@param read function
---@param write function
---@param progress function
---@param remember function
---@param settings table<string, boolean>
function terminal.attach(read, write, progress, remember, settings)
  console.remember = remember
  console.read, console.write, console.progress = read, write, progress
  console.is_attended, console.debugs = settings.attended, settings.debugs
  hints.on_command_line = true
  console.style =
    { pictures = settings.pictures, colour = settings.colour, watched = settings.watched }
end

---@param exactness string
---@param list string? The classes, with commas between.
function terminal.set_labels(exactness, list)
  local classes, numbers = {}, {}
  for name in (list and list .. "," or ""):gmatch(" *(.-) *,") do
    classes[#classes + 1] = name
    numbers[#numbers + 1] = (name:find("^%-?[1-9]%d*$") or name == "0")
        and #name < 16
        and tonumber(name)
      or nil
  end
  host.label_settings = { exact_text = exactness == "exact" or nil }
  host.label_settings.classes = list and (#numbers == #classes and numbers or classes)
end

---@param name string The next of the data's inputs.
function terminal.add_column(name)
  console.columns = console.columns or {}
  table.insert(console.columns, name)
end

---@param metric lumet.Collection|lumet.Evaluation A collection, whose result has just been read.
---@return lumet.View
local function view_of(metric)
  local view = require("lumet.tools.report.findings").view(metric, rawget(metric, "latest"))
  view.columns = console.columns
  return view
end

---So that the worst rows have their positions in the data.
---@param metric lumet.Collection|lumet.Evaluation
---@param positions lumet.Tensor Of the rows that `--skip-missing` has dropped.
function terminal.note_dropped(metric, positions)
  if rawget(metric, "plan") then
    core.own(positions)
    metric.dropped = positions
  end
end

---@type lumet.PageSettings
local page = { warnings = {} }
local requirements = {}

---@param typed string
function terminal.add_requirement(typed)
  requirements[#requirements + 1] = typed
end

---@param metric lumet.Collection|lumet.Evaluation
---@param worse string "forbidden", or empty.
function terminal.prepare_gate(metric, worse)
  require("lumet.tools.gate").prepare(view_of(metric), requirements, worse == "forbidden")
end

---@param metric lumet.Collection|lumet.Evaluation
---@param worse string
function terminal.judge(metric, worse)
  page.checks =
    require("lumet.tools.gate").judge(view_of(metric), requirements, worse == "forbidden")
end

---@return string? # Something, if the gate has failed.
function terminal.tell_failures()
  local messages = require("lumet.tools.gate").messages(page.checks)
  for _, message in ipairs(messages) do
    core.print("lumet: " .. message)
  end
  return messages[1]
end

---Says in what order results by class are, since JSON does not.
---@param metric lumet.Collection|lumet.Evaluation
function terminal.tell_classes(metric)
  local numbering = metric.instances[1].labels.numbering
  if numbering then
    core.print("lumet: classes: " .. numbering.describe(numbering:shown()))
  end
end

---@param metric lumet.Collection|lumet.Evaluation
---@return string
function terminal.report(metric)
  return require("lumet.tools.report").text(view_of(metric), console.style)
end

---@param metric lumet.Collection|lumet.Evaluation
---@return string
function terminal.csv(metric)
  local sheet = require("lumet.tools.report.sheets").table(view_of(metric))
  return require("lumet.tools.report.cells").csv(sheet, console.style.watched)
end

---@param path string
---@param kind "svg"|"html"
function terminal.check_ending(path, kind)
  require("lumet.tools.report").expect_ending(path, kind)
end

---@param metric lumet.Collection|lumet.Evaluation
---@param path string
function terminal.plot(metric, path)
  local found = require("lumet.tools.report.figures").find(view_of(metric), true)
  core.write_file(path, require("lumet.tools.report").svg(found))
end

---Keeps the warnings from now on, for the page.
function terminal.start_page()
  local warn = core.warn
  rawset(core, "warn", function(message)
    if not core.mute() and #page.warnings < MOST_WARNINGS then
      table.insert(page.warnings, message)
    end
    warn(message)
  end)
end

---@param metric lumet.Collection|lumet.Evaluation
---@param path string
---@param command string
function terminal.write_page(metric, path, command)
  page.command = command
  core.write_file(path, require("lumet.tools.report.page")(view_of(metric), page))
end

---@param metric lumet.Collection|lumet.Evaluation
---@return string # A name on each line.
function terminal.extra_names(metric)
  local names = {}
  for _, instance in ipairs(metric.instances) do
    names[#names + 1] = table.concat(inputs.named_in(instance.origin.source), "\n")
    for name in pairs(instance.definition.kinds) do
      names[#names + 1] = name
    end
  end
  return table.concat(names, "\n")
end

---@param metric lumet.Collection|lumet.Evaluation
---@return string # The paths of its scripts and of the files that they require, each on a line.
function terminal.script_files(metric)
  local paths = ""
  for _, instance in ipairs(metric.instances) do
    local script = instance.origin.script
    if script and script.folder then
      paths = paths .. script.name .. "\n"
      for _, module in pairs(script.modules or {}) do
        paths = paths .. module.name .. "\n"
      end
    end
  end
  return paths
end

terminal.start_profile = core.start_profile

function terminal.start_explaining()
  core.record(true)
end

function terminal.explain_batch()
  require("lumet.tools.explain").note_batch()
end

function terminal.explain_run()
  require("lumet.tools.explain").print_run()
end

---@param metric lumet.Collection
function terminal.profile(metric)
  core.print(require("lumet.tools.report.profile")(metric.instances))
end

---@param found table<string, any>
---@return string
function terminal.derivatives(_, _, _, found)
  found.loss = found.loss:item()
  local labels = { "loss", "gradient", found.hessian and "hessian" }
  return require("lumet.tools.report").text(
    { labels = labels, results = found, better = {}, headings = {} },
    {}
  )
end

---@param input any
---@return boolean # Whether it has sentences, which are no labels.
local function is_free_text(input)
  for _, cell in ipairs(require("lumet.columns").kind(input) == "text" and input or {}) do
    if cell:find("%S%s+%S+%s+%S+%s+%S+%s+%S") then
      return true
    end
  end
  return false
end

---At the prompt, text labels are class ids. A metric gets the text back, and reads it as `lumet run` does.
---@param batch lumet.LabelBatch
---@return table<string, any> extra
local function number_labels(batch)
  local intake = require("lumet.runtime.intake")
  if
    not host.label_settings.classes and (is_free_text(batch.y_true) or is_free_text(batch.y_pred))
  then
    return setmetatable(batch.extra or {}, intake.traits_of(batch.extra))
  end
  local reader = host.load_expression(false, "0 * (y_true or y_pred)", "metric")
  local traits, given =
    intake.traits_of(batch.extra), { y_true = batch.y_true, y_pred = batch.y_pred }
  intake.read(require("lumet.runtime.journal").new(), reader, batch, traits)
  for name, input in pairs(given) do
    core.own(input)
    intake.texts[batch[name]] = not rawequal(input, batch[name]) and input or nil
  end
  console.classes = reader:classes()
  terminal.tell_classes(reader)
  return setmetatable(batch.extra or {}, traits)
end

---@param trust string
---@param y_true any
---@param y_pred any
---@param weight any
---@param extra table<string, any>?
function terminal.repl(trust, y_true, y_pred, weight, extra)
  local batch = { y_true = y_true, y_pred = y_pred, extra = extra }
  extra = number_labels(batch)
  require("lumet.tools.repl").main(trust == "trusted", batch.y_true, batch.y_pred, weight, extra)
end

---@param line string
---@return string
function terminal.complete(line)
  return require("lumet.tools.repl").complete(line)
end

---@param name string
---@param kind "metric"|"loss"
---@param stock string?
function terminal.new(name, kind, stock)
  core.print(require("lumet.tools.templates").write(name, kind, stock))
end

---@param path string
---@return string? # Something, if a test has failed.
function terminal.test(path)
  return not require("lumet.tools.specs")(path) and "failed" or nil
end

---For Python.
---@param metric lumet.Collection|lumet.Evaluation
---@param action string
---@param request string
---@return string
function terminal.notebook(metric, action, request)
  return require("lumet.tools.notebook")(metric, action, request)
end

return terminal
