---Lowering: a script's `update` as a program that a framework replays in its own operations, so that
---no batch leaves its device. docs/lowering.md describes the program.
local Steps = require("lumet.lowering.steps")
local Trace = require("lumet.lowering.trace")
local core = require("lumet.core")
local derivatives = require("lumet.lowering.derivatives")
local errors = require("lumet.runtime.errors")
local intake = require("lumet.runtime.intake")
local lengths = require("lumet.lowering.lengths")
local naming = require("lumet.runtime.scripts.naming")
local refuse = require("lumet.lowering.refuse")
local suggest = require("lumet.runtime.suggest")
local totals = require("lumet.lowering.totals")

---@class lumet.Placeholder
---@field name string
---@field dtype string
---@field shape integer[] -1, -2 and so on are symbols, which stand for any length.

---As lumet_lowering in lumet.h.
---@class lumet.LoweringRequest
---@field inputs lumet.Placeholder[]
---@field reduction string?
---@field order integer
---@field names string[]
---@field ids string[]
---@field is_wide boolean

---@class lumet.Lowered
---@field steps lumet.LoweredStep[]
---@field outputs table<string, integer>
---@field checks { [1]: integer, [2]: string }[]
---@field dtype string Of the totals, and of a loss.
---@field layout string
---@field size integer The number of totals.
---@field mean integer[]? Where the result is a quotient of two totals, their positions.

---@class lumet.NotLowered
---@field reason string
---@field is_error boolean? Whether the engine would refuse such a batch too.

local MOST_ORDERS, MOST_SYMBOLS = 4, 8

local lowering = {}

---@param value any
---@return string
local function json(value)
  if type(value) == "string" then
    return '"'
      .. value:gsub('[%c"\\]', function(mark)
        return ("\\u%04x"):format(mark:byte())
      end)
      .. '"'
  elseif type(value) == "number" then
    local word = value ~= value and "NaN"
      or value == math.huge and "Infinity"
      or value == -math.huge and "-Infinity"
    local is_long = not word and math.abs(value) >= 2 ^ 53 and tostring(value):find("^-?%d+$")
    return word and json(word) or is_long and tostring(value) or ("%.17g"):format(value)
  elseif type(value) ~= "table" then
    return tostring(value)
  end
  local items, names = {}, suggest.names(value)
  for i, item in ipairs(names[1] and names or value) do
    items[i] = names[1] and json(item) .. ":" .. json(value[item]) or json(item)
  end
  return (names[1] and "{%s}" or "[%s]"):format(table.concat(items, ","))
end

---Drops the steps that no output needs, and with `merging` those that repeat an earlier one.
---@param program lumet.Lowered
---@param merging boolean
local function prune(program, merging)
  local is_needed, moved, known, kept = {}, {}, {}, {}
  for _, position in pairs(program.outputs) do
    is_needed[position] = true
  end
  for position = #program.steps - 1, 0, -1 do
    for _, operand in ipairs(is_needed[position] and program.steps[position + 1][2] or {}) do
      is_needed[operand] = true
    end
  end
  for i, step in ipairs(program.steps) do
    if is_needed[i - 1] then
      for k, operand in ipairs(step[2]) do
        step[2][k] = moved[operand]
      end
      local key = merging and json(step) or i
      if not known[key] then
        known[key], kept[#kept + 1] = #kept, step
      end
      moved[i - 1] = known[key]
    end
  end
  for name, position in pairs(program.outputs) do
    program.outputs[name] = moved[position]
  end
  program.steps = kept
end

---@param program lumet.Lowered
local function expect_in_range(program)
  for _, step in ipairs(program.steps) do
    if step[1] == "constant" and type(step[3][1]) == "number" then
      refuse.unless_in_range(step[3][1], step[3][2])
    end
  end
end

---The plain values that a hook can reach through its upvalues, where a count of calls could hide.
---@param value any
---@param found table<any, table<any, any>> By table or function, and then by key.
---@return table<any, table<any, any>>
local function surroundings_of(value, found)
  local is_script = type(value) == "function" and debug.getinfo(value, "S").source:find("^@")
  if found[value or found] or not (is_script or type(value) == "table") then
    return found
  end
  local fields = is_script and {} or value
  for i = 1, is_script and debug.getinfo(value, "u").nups or 0 do
    fields[i] = select(2, debug.getupvalue(value, i))
  end
  found[value] = {}
  for key, field in next, fields do
    if type(field) == "table" or type(field) == "function" then
      surroundings_of(field, found)
    elseif field == field then
      found[value][key] = field
    end
  end
  return found
end

---@param before table<any, table<any, any>>
---@param after table<any, table<any, any>>
---@return boolean
local function has_changed(before, after)
  for holder, fields in pairs(after) do
    for key, field in pairs(before[holder] and fields or {}) do
      if not rawequal(before[holder][key], field) then
        return true
      end
    end
  end
  return false
end

---What rules a script out before it is run.
---@param instance lumet.Instance
---@param request lumet.LoweringRequest
---@return string?
local function obstacle_in(instance, request)
  local fields = instance.definition.fields
  for _, kind in pairs(instance.definition.kinds) do
    if kind ~= "numbers" and kind ~= "labels" then
      return "its inputs are not all arrays of numbers"
    end
  end
  if instance:has_classes() then
    return "its labels are matched to classes by name"
  elseif next(instance:signature().compared) then
    return "it compares an extra input by =="
  elseif fields.reset and debug.getinfo(fields.reset, "u").nparams > 1 then
    return "reset carries state over"
  elseif request.reduction and fields.gradient then
    return fields.gradient == "numeric" and "its gradient is numeric" or "it has a gradient hook"
  end
end

---@param collection lumet.Collection
---@param request lumet.LoweringRequest
local function check_request(collection, request)
  local instances, extra = collection.instances, {}
  if request.reduction and not derivatives.REDUCTIONS[request.reduction] then
    local choices = table.concat(suggest.names(derivatives.REDUCTIONS), ", ")
    core.fail(
      ("there is no reduction '%s'; they are %s"):format(request.reduction, choices),
      "usage"
    )
  elseif
    not collection[1]
    or request.reduction and (instances[2] or not instances[1].definition.is_loss)
  then
    core.fail("metrics and collections lower with no reduction, and only a loss with one", "usage")
  elseif request.order < 0 or request.order > (request.reduction and MOST_ORDERS or 0) then
    core.fail(
      ("the order is from 0 to %d for a loss, and 0 for a metric"):format(MOST_ORDERS),
      "usage"
    )
  end
  for _, input in ipairs(request.inputs) do
    extra[input.name] = true
    for _, length in ipairs(input.shape) do
      if length < -MOST_SYMBOLS then
        core.fail(("%s: a symbol is from -1 to -%d"):format(input.name, MOST_SYMBOLS), "usage")
      end
    end
  end
  extra.y_true, extra.y_pred, extra.sample_weight = nil, nil, nil
  intake.expect_read(instances, extra)
end

---@param collection lumet.Collection
---@param request lumet.LoweringRequest
---@return lumet.Lowered|lumet.NotLowered
local function program_of(collection, request)
  local twins, texts, programs, hooks, around = {}, {}, {}, {}, {}
  for i, instance in ipairs(collection.instances) do
    local obstacle, origin = obstacle_in(instance, request), instance.origin
    if obstacle then
      return { reason = instance.definition.place .. obstacle }
    end
    twins[i], hooks[i] = Trace.twin_of(instance), not origin.is_stock and instance.definition.fields
    texts[i] = not origin.is_stock
        and (origin.source or "?") .. naming.write_options(instance.given)
      or ""
  end
  local probes = lengths.probes(request.inputs, table.concat(texts, " "))
  local place = twins[1].definition.place
  for i, sizes in ipairs(probes) do
    local found = Trace.run(twins, request, sizes)
    if found.reason then
      found.is_error = found.is_error and not sizes[1] or nil -- the batches may have other lengths
      return found
    end
    programs[i], around = found, i == 1 and surroundings_of(hooks, {}) or around -- the first may fill a cache
    prune(found --[[@as lumet.Lowered]], false)
    if #found.steps ~= #programs[1].steps then
      break -- before a loop over the rows meets the longest
    end
  end
  local is_steady = not has_changed(around, surroundings_of(hooks, {}))
  local program = is_steady and #programs == #probes and lengths.unify(programs, probes)
  local function calls_at(sizes)
    local calls = {}
    return not Trace.run(twins, request, sizes, calls).reason and calls or nil
  end
  local is_own = table.concat(texts) ~= ""
  if
    not program or is_own and probes[1][1] and not lengths.is_same_when_short(probes, calls_at)
  then
    local reason = is_steady
        and probes[1][1]
        and "what it computes depends on a length that is not known yet"
      or "it computes something else each time, so it has state outside self"
    return { reason = place .. reason }
  end
  refuse.reason = nil
  local fits, reason = core.attempt(expect_in_range, program)
  if not fits then
    return { reason = place .. reason }
  end
  prune(program, true)
  for i, instance in ipairs(collection.instances) do
    instance.labels.knows_axis = instance.labels.knows_axis
      or not probes[1][1] and twins[i].labels.knows_axis
  end
  return program
end

---@param collection lumet.Collection
---@param request lumet.LoweringRequest
---@return lumet.Lowered|lumet.NotLowered
function lowering.program(collection, request)
  check_request(collection, request)
  local found = errors.muted(program_of, collection, request)
  if not (found.reason or collection.labels or request.reduction) then
    found.mean = totals.mean_in(found.layout)
  end
  return found
end

---The operations that a program may have. The engine's others are listed as host-only, or replaced.
---@return string[]
function lowering.operations()
  local names = core.primitives()
  for name in Steps.OWN:gmatch("%S+") do
    names[name] = "own"
  end
  for name in pairs(names) do
    names[name] = not (Steps.HOST_ONLY[name] or Steps.REPLACED[name]) or nil
  end
  return suggest.names(names)
end

---With no inputs, it gives only the operations, for a host to hold its table to.
---@param collection lumet.Collection
---@param request lumet.LoweringRequest
---@return string
function lowering.json(collection, request)
  return json(
    request.inputs[1] and lowering.program(collection, request)
      or { operations = lowering.operations() }
  )
end

return lowering
