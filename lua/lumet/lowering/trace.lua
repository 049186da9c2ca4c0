---One run of a collection's hooks on placeholders of definite shapes, and the program that it gives.
local Steps = require("lumet.lowering.steps")
local accumulators = require("lumet.state.accumulators")
local core = require("lumet.core")
local derivatives = require("lumet.lowering.derivatives")
local notes = require("lumet.runtime.notes")
local refuse = require("lumet.lowering.refuse")
local stand_ins = require("lumet.lowering.stand_ins")
local suggest = require("lumet.runtime.suggest")
local totals = require("lumet.lowering.totals")

local DIGITS = { float32 = 24, float16 = 11, bfloat16 = 8 }
local FIELDS = { y_true = "y_true", y_pred = "y_pred", sample_weight = "weight" }

---@class lumet.Trace
---@field request lumet.LoweringRequest
---@field real "float32"|"float64"
---@field steps lumet.Steps
---@field heard lumet.Heard
---@field given table<string, lumet.Tensor> The inputs' placeholders, by name.
---@field rows integer
---@field calls any[][]? A log of the functions that the hooks call, with their plain arguments.
---@field is_open boolean Whether any length is a symbol.
---@field slots lumet.Slot[]
local Trace = {}
Trace.__index = Trace

---What stands for an accumulator that is written in Lua.
---@class lumet.Proxy
---@field packed lumet.Packed
local Proxy = {}

---@type lumet.Heard
local hearing

---@param proxy lumet.Proxy
---@param key string
---@return function
function Proxy.__index(proxy, key)
  local kind = proxy.packed.kind
  if key ~= "add" then
    refuse.because("it reads an accumulator in update")
  elseif not kind:find("oments") then
    refuse.because(("it keeps a %s, which only the host can hold"):format(kind))
  end
  return function(_, x, y, weight)
    stand_ins.add(
      hearing,
      proxy,
      x,
      kind == "Comoments" and y or nil,
      kind == "Moments" and y or weight
    )
  end
end

---@param value any
---@return boolean
local function is_accumulator(value)
  return accumulators.is_one(value) or getmetatable(value) == Proxy
end

---Calls `visit` for every field of a state, and of the tables in it.
---@param holder table
---@param path string
---@param visit fun(holder: table, key: any, value: any, path: string)
---@param seen table<table, boolean>
local function each_field(holder, path, visit, seen)
  seen[holder] = true
  for key, value in next, holder do
    local is_plain = type(key) == "string" and key:find("^[%a_][%w_]*$")
      or type(key) == "number" and key % 1 == 0
    local inner = path .. "." .. (is_plain and tostring(key) or "?")
    visit(holder, key, value, inner)
    if type(value) == "table" and not seen[value] and not is_accumulator(value) then
      each_field(value, inner, visit, seen)
    end
  end
end

---An instance of the same script that has seen no data, for traces to share.
---@param instance lumet.Instance
---@return lumet.Instance
function Trace.twin_of(instance)
  local twin = instance:blank({ knows_axis = instance.labels.knows_axis })
  each_field(twin.state, "", function(holder, key, value)
    if accumulators.is_one(value) and type(value) == "table" then
      rawset(holder, key, setmetatable({ packed = accumulators.pack(value) }, Proxy))
    end
  end, {})
  return twin
end

---@param name string
---@param shape integer[]
---@param dtype string
---@return lumet.Tensor
function Trace:placeholder(name, shape, dtype)
  local x = core.placeholder(shape, dtype)
  self.steps:input(x, name)
  return x
end

---Calls `update`, which may change nothing in its state but to make accumulators.
---@param instance lumet.Instance
---@param state table
---@param batch lumet.Batch
---@return lumet.Tensor values
---@return lumet.Tensor? mask
function Trace:call_update(instance, state, batch)
  local before, place = {}, instance.definition.place
  each_field(state, "self", function(holder, key, value, path)
    before[#before + 1] = { holder, key, value, path }
    before[holder] = before[holder] or {}
    before[holder][key] = true
    if getmetatable(value) == "lumet.Buffer" then
      refuse.because(("%sit keeps a buffer in %s"):format(place, path))
    end
  end, {})
  core.keep_scalars(false)
  local unlogged = assert(notes.stand_ins)
  notes.stand_ins = self.calls and stand_ins.logging(unlogged, self.calls) or unlogged
  local values, mask = instance:call_update(state, batch)
  notes.stand_ins = unlogged
  core.keep_scalars(true)
  local function refuse_change(path)
    refuse.because(
      ("%supdate sets %s, and only accumulators can be kept on a device"):format(place, path)
    )
  end
  for _, field in ipairs(before) do
    local now = rawget(field[1], field[2])
    if not rawequal(now, field[3]) and (type(now) ~= "number" or now == now) then
      refuse_change(field[4])
    end
  end
  each_field(state, "self", function(holder, key, value, path)
    if not (before[holder] and before[holder][key] or is_accumulator(value)) then
      refuse_change(path)
    end
  end, {})
  if
    batch.weight
    and not (instance.mean and values:ndim() > 0)
    and instance:signature().drops_weight
  then
    core.fail(place .. "sample weights were given, but update never uses them", "usage")
  end
  return values, mask
end

---Gives each accumulator that the instance has added to a slot.
---@param position integer
---@param instance lumet.Instance
function Trace:place_additions(position, instance)
  local paths, slots = {}, {}
  local root = { state = instance.state, mean = instance.mean, labels = instance.labels.evidence }
  each_field(root, tostring(position), function(_, _, value, path)
    if is_accumulator(value) then
      paths[value] = paths[value] and paths[value] < path and paths[value] or path
    end
  end, {})
  for _, adding in ipairs(self.heard.additions) do
    local accumulator, path = adding.accumulator, paths[adding.accumulator]
    if not path or path:find("?", 1, true) then
      refuse.because(adding.place .. "this accumulator is not in self under a plain name")
    elseif not slots[path] then
      local class = getmetatable(accumulator)
      local packed = class == Proxy and accumulator.packed
        or class == "lumet.Counts" and { kind = "Counts" }
        or accumulators.pack(accumulator)
      slots[path] =
        { kind = packed.kind, by_column = packed.setting == true, path = path, additions = {} }
    end
    table.insert(slots[path].additions, adding)
  end
  for _, path in ipairs(suggest.names(slots)) do
    totals.measure(slots[path], self.heard.checks)
    self.slots[#self.slots + 1] = slots[path]
  end
  self.heard.additions = {}
end

---The checks that the engine and its hosts make of every batch.
function Trace:check_inputs()
  local weight = self.given.sample_weight
  if weight and weight:dtype() ~= "bool" then
    local message = "the sample weight is %s, but weights must be finite and not negative"
    stand_ins.expect(self.heard, weight:ge(0):logical_and(weight:isfinite()), message, weight)
  end
  for _, name in ipairs(self.request.ids) do
    local x = self.given[name]
    local digits = x and DIGITS[x:dtype()]
    if digits then
      local is_vague = x:abs():ge(2 ^ digits):logical_and(x:isfinite())
      local message =
        '%s reaches 2^%d, where %s runs neighbouring whole numbers together; if it holds ids, number them from 0, and if it holds amounts, have the script declare inputs = { %s = "numbers" }'
      stand_ins.expect(
        self.heard,
        is_vague:logical_not(),
        message:format(name, digits, x:dtype(), name)
      )
    end
  end
end

---@param twins lumet.Instance[]
---@param batch lumet.Batch
---@return table<string, lumet.Output> outputs
---@return table messages
function Trace:metric_outputs(twins, batch)
  local rows = { values = core.tensor(self.rows) }
  self.slots[1] =
    { kind = "Rows", by_column = false, shape = {}, path = "rows", additions = { rows } }
  for position, twin in ipairs(twins) do
    twin:rehearse({}, batch, function(_, given)
      local values, mask = self:call_update(twin, twin.state, given)
      if twin.mean and values:ndim() > 0 then
        local y_true, y_pred = given.y_true, given.y_pred
        local is_column = y_pred and y_pred:ndim() > 1 and y_pred:size(-1) == 1
        if is_column and y_true and y_true:size(-1) > 1 and values:size() == y_true:size() then
          twin:refuse_spreading(values:size(-1))
        end
        stand_ins.add(self.heard, twin.mean, values, nil, given.weight, mask)
      elseif twin.mean then
        local weight = given.weight and given.weight:any() * self.rows or self.rows
        stand_ins.add(self.heard, twin.mean, values, nil, weight)
      end
    end)
    self:place_additions(position, twin)
  end
  local before = self:placeholder("totals", { totals.size(self.slots) }, self.real)
  local after, messages = totals.after(self.slots, before, self.heard, self.rows)
  return { totals = { tensor = after } }, messages
end

---@param twin lumet.Instance
---@param batch lumet.Batch
---@return table<string, lumet.Output> outputs
---@return table messages
function Trace:loss_outputs(twin, batch)
  local outputs, messages
  twin:rehearse({}, batch, function(_, given)
    outputs, messages = derivatives.outputs(self, twin, twin.state, given)
  end)
  local adding = self.heard.additions[1]
  if adding and not twin.origin.is_stock then -- a stock loss's totals are only for `result`
    refuse.because(adding.place .. "a loss on a device cannot keep totals")
  end
  return outputs, messages
end

---@param twins lumet.Instance[]
---@param lengths integer[] What each symbol stands for.
---@return lumet.Lowered
function Trace:program(twins, lengths)
  local batch = { extra = {} }
  for _, input in ipairs(self.request.inputs) do
    local shape = {}
    for axis, length in ipairs(input.shape) do
      shape[axis] = length < 0 and lengths[-length] or length
    end
    local x = self:placeholder(input.name, shape, input.dtype)
    self.given[input.name] = x
    rawset(FIELDS[input.name] and batch or batch.extra, FIELDS[input.name] or input.name, x)
    if x:size() == 0 then
      refuse.because("the batch is empty")
    end
  end
  local first = batch.y_true or batch.y_pred
  if not first or first:ndim() == 0 then
    core.fail("y_true or y_pred must have a row for each sample", "shape")
  end
  self.rows = #first
  self:check_inputs()
  local outputs, messages
  if self.request.reduction then
    outputs, messages = self:loss_outputs(twins[1], batch)
  else
    outputs, messages = self:metric_outputs(twins, batch)
  end
  local program = { steps = self.steps.list, outputs = {}, checks = messages, dtype = self.real }
  for _, name in ipairs(suggest.names(outputs)) do
    program.outputs[name] =
      self.steps:output(outputs[name].tensor, outputs[name].dtype or self.real)
  end
  program.layout, program.size = totals.layout(self.slots), totals.size(self.slots)
  return program
end

---@param twins lumet.Instance[]
---@param request lumet.LoweringRequest
---@param lengths integer[]
---@param calls any[][]? A log to fill.
---@return lumet.Lowered|lumet.NotLowered
function Trace.run(twins, request, lengths, calls)
  local real = request.is_wide and "float64" or "float32"
  local self = { request = request, real = real, steps = Steps.new(real), given = {}, slots = {} }
  self.heard = { checks = {}, additions = {}, ranges = {}, trusted = {}, is_wide = request.is_wide }
  self.calls, self.is_open = calls, lengths[1] ~= nil
  hearing, notes.stand_ins, refuse.reason = self.heard, stand_ins.new(self.heard), nil
  core.lower(true)
  core.keep_scalars(true)
  local ran, ok, found =
    pcall(core.attempt, Trace.program, setmetatable(self, Trace), twins, lengths)
  local has_read = core.lower(false)
  notes.stand_ins, notes.wants_hessian = nil, nil
  if not ran or not ok and core.stopped() then
    error(ran and found or ok, 0)
  elseif ok and not (has_read or refuse.reason) then
    return found
  end
  local failure = not ok and tostring(found) or ""
  local is_refusal = refuse.reason
    or has_read
    or failure:find("it keeps values", 1, true)
    or failure:find("it takes more than", 1, true)
  local reason = refuse.reason
    or not ok and failure:match("[^\n]*")
    or "it needs the batch's values"
  return { reason = is_refusal and reason or failure, is_error = not is_refusal or nil }
end

return Trace
