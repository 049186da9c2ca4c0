---What the command line has Lua do: reports, the prompt, and new scripts. Each gives text or nil.
local console = require("lumet.console")
local core = require("lumet.core")
local inputs = require("lumet.inputs")

local terminal = {}

---@param read function
---@param write function
---@param progress function
---@param settings table<string, boolean>
function terminal.attach(read, write, progress, settings)
  console.read, console.write, console.progress = read, write, progress
  console.is_attended, console.debugs = settings.attended, settings.debugs
  console.style = { pictures = settings.pictures, colour = settings.colour }
end

---@param metric lumet.Runner|lumet.Evaluation A collection, whose result has just been read.
---@return string
function terminal.report(metric)
  console.style.plan = rawget(metric, "plan")
  return require("lumet.report").text(metric.labels or {}, rawget(metric, "latest"), console.style)
end

---@param metric lumet.Runner|lumet.Evaluation
---@param path string
function terminal.plot(metric, path)
  local results = rawget(metric, "latest")
  require("lumet.report").write_figures(path, metric.labels or {}, results, console.style.classes)
end

---@param metric lumet.Runner|lumet.Evaluation
---@return string # A name on each line.
function terminal.extra_names(metric)
  local names = ""
  for _, member in ipairs(metric.members) do
    names = names .. "\n" .. table.concat(inputs.named_in(member.origin.source), "\n")
  end
  return names
end

terminal.start_profile = core.start_profile

---@param metric lumet.Runner
function terminal.profile(metric)
  core.print(require("lumet.report.profile")(metric.members))
end

---@param found table<string, any>
---@return string
function terminal.derivatives(_, _, _, found)
  found.loss = found.loss:item()
  return require("lumet.report").text(
    { "loss", "gradient", found.hessian and "hessian" },
    found,
    {}
  )
end

---@param names { classes: string[] }
function terminal.classes(_, _, _, names)
  console.style.classes = names.classes
end

---@param trust string
---@param ... any The batch.
function terminal.repl(trust, ...)
  require("lumet.repl").main(trust == "trusted", ...)
end

---@param line string
---@return string
function terminal.complete(line)
  return require("lumet.repl").complete(line)
end

---@param name string
---@param kind "metric"|"loss"
---@param stock string?
function terminal.new(name, kind, stock)
  core.print(require("lumet.templates").write(name, kind, stock))
end

return terminal
