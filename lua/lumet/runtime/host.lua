---What the C API calls, beyond the methods of a collection.
local core = require("lumet.core")
local definition = require("lumet.runtime.scripts.definition")
local intake = require("lumet.runtime.intake")
local loader = require("lumet.runtime.scripts.loader")
local naming = require("lumet.runtime.scripts.naming")
local collections = require("lumet.runtime.collection")
local suggest = require("lumet.runtime.suggest")

local host = { collect = collections.collection }

---What the command line's flags say of the labels.
---@type lumet.LabelSettings?
host.label_settings = nil

---@param trusted boolean
---@param spec string
---@param given table<string, any> Options, which override those in the name.
---@return lumet.Collection
function host.load(trusted, spec, _, given)
  return collections.new(spec, given, { trusted = trusted, labels = host.label_settings })
end

---@param trusted boolean
---@param spec string The name, and any label and options.
---@param source string
---@param given table<string, any>?
---@return lumet.Collection
function host.load_source(trusted, spec, source, given)
  local named = naming.parse(spec)
  for key, value in pairs(given or {}) do
    named.options[key] = value
  end
  local name = named.target:find("%.lua$") and named.stem or nil
  local origin = loader.origin({ name = named.target, source = source }, name, trusted)
  return collections.of(origin.load(), named.options, named.target, named.label, origin)
end

---@param trusted boolean
---@param text string An expression in y_true, y_pred, weight and extra, perhaps after `label=`.
---@param kind "metric"|"loss"
---@return lumet.Collection
function host.load_expression(trusted, text, kind)
  local label, expression = naming.split_label(text)
  local parameters = "y_true, y_pred, weight"
    .. (expression:find("%f[%w_]extra%f[^%w_]") and ", extra" or "")
  local source = ('local lumet = require("lumet") return function(%s) return %s\nend'):format(
    parameters,
    expression
  )
  local _, failure = load("return " .. expression, "@expression", "t")
  local script = { name = "expression", source = failure and "return " .. expression or source }
  local origin = { source = expression, expression = script, settings = host.label_settings }
  label = label or expression
  return collections.of(definition[kind](loader.run(script, trusted)), {}, label, label, origin)
end

---@param metric lumet.Collection
---@param plan table
---@return lumet.Evaluation
function host.start_evaluation(metric, plan)
  return require("lumet.tools.evaluation").start(metric, plan)
end

---@param word string
---@return lumet.Match[]
function host.search_stock(word)
  return require("lumet.runtime.scripts.catalogue").search(word)
end

---@param spec string A stock name; any label and options are passed over.
---@return string
function host.stock_source(spec)
  return loader.stock(naming.parse(spec).target).source
end

---The fields of a lumet_description.
---@param metric lumet.Collection
---@return table
function host.describe(metric)
  local found = { label = metric.label, better = metric.better, inputs = {} }
  for _, instance in ipairs(metric.instances) do
    found.is_loss = found.is_loss or instance.definition.is_loss
    found.batch_dependent = found.batch_dependent or instance.definition.fields.batch_dependent
    found.reads_extra = found.reads_extra or instance.definition.inputs >= 4
    found.rows = math.max(found.rows or 0, (core.progress(instance.native)))
    found.has_state = found.has_state or next(instance.state) ~= nil
  end
  local declared = (rawget(metric, "metric") or metric).declared
  for _, name in ipairs(suggest.names(declared)) do
    table.insert(found.inputs, name)
    table.insert(found.inputs, declared[name].kind)
  end
  local instance = metric.instances[1]
  local numbering = instance.labels.numbering
  found.classes = numbering and numbering:shown() or {}
  found.classes_are_numbers = numbering and numbering.are_numbers
  local script = not metric.labels and instance.origin.script
  if script then
    local is_stock = instance.origin.is_stock
      and script.source == loader.stock(instance.name).source
    local name = is_stock and instance.name or script.name:match("[^/]*$")
    name = name .. naming.write_options(instance.given)
    -- Without a folder, the start of lr=0.1.lua would be read as a label, and a space dropped.
    found.name = select(2, naming.split_label(name)) == name and name or "./" .. name
    found.source = not is_stock and loader.bundle(script) or nil
  end
  return found
end

---A result as C reads it: a number, a tensor, or a list of `{ name, value }` in a fixed order. The
---items of a list have no names.
---@param result any
---@param is_in_list boolean?
---@return any
local function ordered(result, is_in_list)
  if type(result) ~= "table" then
    return result
  end
  local text = require("lumet.tools.report.text")
  local keys, fields = text.keys(result), {}
  local is_list = text.is_list(result) or is_in_list and #keys == #result
  if (#keys > 0 or is_list) and #keys == #result and not text.is_named(result) then
    local is_array, tensor = core.attempt(core.tensor, result)
    if is_array then
      return tensor
    end
  end
  for i, key in ipairs(keys) do
    local name = tostring(key)
    name = type(key) == "number" and tonumber(name) ~= key and core.describe(key, 0) or name
    if type(key) ~= "string" and result[name] ~= nil then
      error(('a result has both %s and "%s" as names; keep one'):format(name, name), 0)
    end
    fields[i] = { not is_list and name, ordered(result[key], is_list or is_in_list) }
  end
  return fields
end

---@param name string
---@param native fun(arguments: table): any
---@param is_lowering fun(): boolean
function host.define(name, native, is_lowering)
  loader.host_functions[name] = core.public(name, function(...)
    if is_lowering() then -- or its answer would become a constant of the program
      require("lumet.lowering.refuse").because(("it calls the host's function '%s'"):format(name))
    end
    local arguments = {}
    for i = 1, select("#", ...) do
      local value = select(i, ...)
      arguments[i] =
        { false, type(value) == "boolean" and (value and 1 or 0) or ordered(value, true) }
    end
    return native(arguments)
  end)
end

---@param wanted table<string, lightuserdata>[]|string[] Buffers by order and name, or just names.
---@return string[]
local function extra_names(wanted)
  local names = {}
  local first = wanted[1]
  for _, name in ipairs(type(first) == "table" and suggest.names(first) or wanted) do
    names[#names + 1] = name ~= "y_pred" and name or nil
  end
  return names
end

---@param into table<string, lightuserdata>[] The host's buffers, by order and then by name.
---@param sum boolean
---@param value boolean Whether the loss itself is wanted.
---@param loss lumet.Collection
---@return number
function host.derive(into, sum, value, loss, y_true, y_pred, weight, extra)
  local settings = { into = into, inputs = extra_names(into), hessian = into[2].y_pred ~= nil }
  settings.sum, settings.gradient = sum, (next(into[1]) or next(into[2])) ~= nil
  settings.value = value
  return loss:derive(y_true, y_pred, weight, extra, settings).loss
end

---@param names string[]
---@param keep fun(apply: function, values: lumet.Tensor, mask: lumet.Tensor?) May fail the batch.
---@param loss lumet.Collection
function host.forward(names, keep, loss, y_true, y_pred, weight, extra)
  local function ready(values, pullback, mask)
    keep(function(into, cotangent)
      if next(into[2]) then
        core.fail("a pullback gives only first derivatives", "usage")
      end
      local _, others = pullback(cotangent, into[1])
      for _, name in ipairs(extra_names(into)) do
        if not others[name] then
          core.fail(("'%s' was not named in the forward call"):format(name), "usage")
        end
      end
    end, values, mask)
  end
  loss:forward(y_true, y_pred, weight, extra, { inputs = extra_names(names), ready = ready })
end

---@param metric lumet.Collection
---@return table findings Also with the whole `text`, and if they `passed`, that word.
function host.check(metric, y_true, y_pred, weight, extra)
  local settings = { y_true = y_true, y_pred = y_pred, weight = weight, extra = extra }
  local passed, text, findings = require("lumet.check.init").run(intake.for_check(metric, settings))
  ---@cast findings table
  findings.text, findings.passed = text, passed and "passed" or nil
  return findings
end

---@param metric lumet.Collection
---@param request lumet.LoweringRequest
---@return string
function host.lower(metric, request)
  return require("lumet.lowering.init").json(metric, request)
end

---@param metric lumet.Collection
---@param layout string
---@param totals lumet.Tensor
function host.absorb(metric, layout, totals)
  require("lumet.lowering.totals").absorb(metric, layout, totals)
end

---@param metric lumet.Collection|lumet.Evaluation
---@param name string
---@return boolean
function host.reads(metric, name)
  return (rawget(metric, "plan") or {}).worst ~= nil or intake.is_read(metric.instances, name)
end

---@param metric lumet.Collection|lumet.Evaluation
function host.preview(metric, y_true, y_pred, _, extra)
  intake.preview(metric.metric or metric, y_true, y_pred, extra)
end

---@param metric lumet.Collection
---@param is_provisional boolean
---@return any
function host.result(metric, is_provisional)
  local result = (is_provisional and metric.result_so_far or metric.result)(metric)
  rawset(metric, "latest", result) -- for the command line's report
  if not metric.labels then
    return ordered(result)
  end
  local fields = {}
  for i, label in ipairs(metric.labels) do
    fields[i] = { label, ordered(result[label]) }
  end
  return fields
end

return host
