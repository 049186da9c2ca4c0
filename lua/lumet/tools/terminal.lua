---What the command line has Lua do: reports, the prompt, and new scripts. Each gives text or nil.
local console = require("lumet.runtime.console")
local core = require("lumet.core")
local hints = require("lumet.runtime.hints")
local host = require("lumet.runtime.host")
local inputs = require("lumet.runtime.inputs")

local terminal = {}

---@param read function
---@param write function
---@param progress function
---@param settings table<string, boolean>
function terminal.attach(read, write, progress, settings)
  console.read, console.write, console.progress = read, write, progress
  console.is_attended, console.debugs = settings.attended, settings.debugs
  hints.on_command_line = true
  console.style = { pictures = settings.pictures, colour = settings.colour }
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

---@param metric lumet.Collection|lumet.Evaluation
---@return table<string, lumet.Headings> # By label.
local function headings_of(metric)
  local headings = {}
  for i, instance in ipairs(metric.instances) do
    if instance.labels.numbering or instance.options.labels then
      headings[metric.labels[i]] = require("lumet.runtime.labels.results").headings(instance)
    end
  end
  return headings
end

---Says in what order results by class are, since JSON does not.
---@param metric lumet.Collection|lumet.Evaluation
function terminal.tell_classes(metric)
  local numbering = metric.instances[1].labels.numbering
  if numbering then
    core.print("lumet: classes: " .. numbering.describe(numbering:shown()))
  end
end

---@param metric lumet.Collection|lumet.Evaluation A collection, whose result has just been read.
---@return string
function terminal.report(metric)
  console.style.plan, console.style.headings = rawget(metric, "plan"), headings_of(metric)
  return require("lumet.tools.report").text(
    metric.labels or {},
    rawget(metric, "latest"),
    console.style
  )
end

---@param path string
function terminal.check_plot(path)
  require("lumet.tools.report").expect_svg(path)
end

---@param metric lumet.Collection|lumet.Evaluation
---@param path string
function terminal.plot(metric, path)
  local results, style = rawget(metric, "latest"), { headings = headings_of(metric) }
  require("lumet.tools.report").write_figures(path, metric.labels or {}, results, style)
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
  return require("lumet.tools.report").text(
    { "loss", "gradient", found.hessian and "hessian" },
    found,
    {}
  )
end

---At the prompt, text labels are class ids. A metric gets the text back, and reads it as `lumet run` does.
---@param batch lumet.LabelBatch
---@return table<string, any> extra
local function number_labels(batch)
  local intake = require("lumet.runtime.intake")
  local reader = host.load_expression(false, "0 * (y_true or y_pred)", "metric")
  local traits, given =
    intake.traits_of(batch.extra), { y_true = batch.y_true, y_pred = batch.y_pred }
  intake.read(require("lumet.runtime.journal").new(), reader, batch, traits)
  for name, input in pairs(given) do
    core.own(input)
    intake.texts[batch[name]] = not rawequal(input, batch[name]) and input or nil
  end
  console.style.classes = reader:classes()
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

return terminal
