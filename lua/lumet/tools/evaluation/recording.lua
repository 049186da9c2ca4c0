---Most scripts only add something for each row to a few accumulators. A recording of those additions
---serves every group and every resample, so the script runs once and not once for each.
local accumulators = require("lumet.state.accumulators")
local columns = require("lumet.columns")
local core = require("lumet.core")
local differ = require("lumet.state.differ")
local rows = require("lumet.tools.evaluation.rows")

local ops = core.methods

local FEWEST_ROWS, FEWEST_LARGE_ROWS, LARGE_ROW, SAMPLED_ROWS = 256, 16, 64, 32
local POOLING =
  "sum mean prod min max var std norm quantile logsumexp argmin argmax sort argsort rank topk cumsum cummax unique"
local PARTS = { "values", "partners", "weight", "mask" }

---@class lumet.Addition
---@field path any[] The accumulator's key, then the path of the table that holds it. Empty for the short form's mean.
---@field name string The same as text.
---@field kind string
---@field by_column boolean?
---@field values any For `Counts`, the keys.
---@field partners any
---@field weight any
---@field mask any
---@field is_marker boolean? Whether it adds one row of zeros, which only fixes a sum's columns.

local recording = {}

---@return any # It never returns.
local function refuse()
  error("not a sum over rows", 0)
end

---@param packed lumet.Packed
---@param path any[]
---@param name string
---@param additions lumet.Addition[]
---@return table # It stands for the accumulator, and can only be added to.
local function recorder(packed, path, name, additions)
  local function note(...)
    local addition = { path = path, name = name, kind = packed.kind, by_column = packed.setting }
    for i, part in ipairs(PARTS) do
      local given = select(i, ...)
      addition[part] = given and core.tensor(given):detach()
    end
    additions[#additions + 1] = addition
  end
  local methods = {}
  if packed.kind ~= "Counts" then
    function methods.add(_, values, weight, mask)
      note(values, nil, weight, mask)
    end
    return methods
  end
  function methods.add_pairs(_, keys, partners, weight)
    note(keys, partners, weight)
  end
  function methods.add_each(_, keys, weight)
    note(keys, nil, weight)
  end
  function methods.add(_, keys, weight)
    keys = core.tensor(keys):reshape(#keys, -1)
    note(keys:take(0, 1), keys:size(1) > 1 and keys:take(1, 1) or nil, weight)
  end
  return methods
end

---Puts recorders in place of a state's accumulators.
---@param state table
---@param additions lumet.Addition[]
---@return table<table, table> fields What each table in the state then holds.
local function install_recorders(state, additions)
  local fields, recorders = {}, {}
  local function visit(holder, path, name)
    fields[holder] = {}
    for key, value in next, holder do
      local class, inner = getmetatable(value), { key, next(path) and path or nil }
      local inner_name = name .. differ.field(key)
      if class == "lumet.Accumulator" or class == "lumet.Counts" then
        recorders[value] = recorders[value]
          or recorder(accumulators.pack(value), inner, inner_name, additions)
        rawset(holder, key, recorders[value])
      elseif accumulators.is_one(value) or class == "lumet.Buffer" then
        refuse()
      elseif type(value) == "table" and not fields[value] then
        visit(value, inner, inner_name)
      end
      fields[holder][key] = rawget(holder, key)
    end
  end
  visit(state, {}, "self")
  return fields
end

---Runs `update` on a fresh state, and calls `action` with its additions while the batch is open.
---@param instance lumet.Instance
---@param batch lumet.Batch
---@param action fun(additions: lumet.Addition[])
local function record(instance, batch, action)
  instance:rehearse(instance:fresh_state(), batch, function(state, given)
    local additions = {}
    local fields = install_recorders(state, additions)
    local values, mask = instance:call_update(state, given)
    if instance.mean then
      recorder(accumulators.pack(instance:new_mean()), {}, "", additions):add(
        values,
        given.weight,
        mask
      )
    end
    for holder, held in pairs(fields) do
      for _, side in ipairs({ holder, held }) do
        for key in next, side do
          if not rawequal(rawget(holder, key), held[key]) then
            refuse()
          end
        end
      end
    end
    action(additions)
  end)
end

---@param addition lumet.Addition
---@param count integer
---@return boolean
local function has_rows(addition, count)
  return addition.values:ndim() > 0 and #addition.values % count == 0
end

---Whether the rows at some positions, as a batch of their own, add what they did in the whole one.
---@param instance lumet.Instance
---@param inputs lumet.Inputs
---@param predictions string
---@param additions lumet.Addition[]
---@param positions lumet.Tensor
local function expect_same_alone(instance, inputs, predictions, additions, positions)
  local count = rows.count(inputs)
  record(instance, rows.batch(rows.take(inputs, positions), predictions), function(alone)
    for i = 1, math.max(#additions, #alone) do
      for _, part in ipairs(alone[i].name == additions[i].name and PARTS or refuse()) do
        local whole, own = additions[i][part], alone[i][part]
        if whole and whole:ndim() > 0 and not additions[i].is_marker then
          whole, own = whole:reshape(count, -1):take(positions, 0), own:reshape(#positions, -1)
        end
        if differ.find(whole, own, 1e-6, 0) then
          refuse()
        end
      end
    end
  end)
end

---Runs `action`, and refuses a script that itself combines the rows of a tensor with `count` of them.
---Its values may be alike on most rows of any batch, as where it flags those beyond three deviations.
---@param count integer
---@param action fun()
local function expect_no_pooling(count, action)
  local originals, has_pooled = {}, false
  for name in POOLING:gmatch("%S+") do
    local original = ops[name]
    originals[name], ops[name] =
      original, function(x, ...)
        local found, more = original(x, ...)
        local caller = debug.getinfo(2, "S")
        local is_own = caller and caller.what ~= "C" and not caller.source:find("[lumet]", 1, true)
        if is_own and x:ndim() > 0 and #x == count then
          has_pooled = has_pooled or x:ndim() == 1 or ops.ndim(found) == 0 or #found ~= count
        end
        if more == nil then
          return found
        end
        return found, more
      end
  end
  local ok, failure = pcall(action)
  for name, original in pairs(originals) do
    ops[name] = original
  end
  return not ok and error(failure, 0) or has_pooled and refuse() or nil
end

---Tries a few rows in another order, and the most extreme alone. Those are among the few too, so
---that values which are nearly all the same cannot agree by chance.
---@param instance lumet.Instance
---@param inputs lumet.Inputs
---@param predictions string
---@param additions lumet.Addition[]
local function expect_row_by_row(instance, inputs, predictions, additions)
  local count = rows.count(inputs)
  local positions = (core.random(SAMPLED_ROWS, count) * count):floor():totable()
  for _, addition in ipairs(additions) do
    local values = core.computed(addition.values)
    for _, find in ipairs(addition.is_marker and {} or { ops.argmin, ops.argmax }) do
      positions[#positions + 1] = math.floor(find(values) / (values:size() / count))
    end
  end
  local function try(some)
    expect_same_alone(instance, inputs, predictions, additions, core.tensor(some))
  end
  try({ positions[1] })
  if instance.origin.is_stock then
    return try(positions)
  end
  try({ positions[#positions] })
  try({ positions[#positions - 1] })
  expect_no_pooling(#positions, function()
    try(positions)
  end)
end

---Whether a batch has enough rows for a recording to pay. With text or images, a few are enough.
---@param inputs lumet.Inputs
---@return boolean
function recording.suits(inputs)
  local count, y_pred = rows.count(inputs), inputs.y_pred
  local is_large = columns.is_one(y_pred)
    or getmetatable(y_pred) == "lumet.Tensor" and y_pred:size() >= LARGE_ROW * count
  return count >= (is_large and FEWEST_LARGE_ROWS or FEWEST_ROWS)
end

---Calls `action` with a batch's additions. If they prove not to be row by row, or the script does
---more with its state, what `action` gave to accumulators is undone.
---@param instance lumet.Instance
---@param inputs lumet.Inputs
---@param predictions string The input that stands for y_pred.
---@param action fun(additions: lumet.Addition[])
---@return boolean recorded
function recording.attempt(instance, inputs, predictions, action)
  local fields, count = instance.definition.fields, rows.count(inputs)
  if fields.batch_dependent or next(fields.skip_laws or {}) then
    return false
  end
  local ok, failure = core.attempt(
    record,
    instance,
    rows.batch(inputs, predictions),
    function(additions)
      for _, addition in ipairs(additions) do
        local values = addition.values
        addition.is_marker = not has_rows(addition, count)
        if
          addition.is_marker and (addition.kind ~= "Sum" or values:ndim() < 2 or values:any() == 1)
        then
          refuse()
        end
      end
      action(additions)
      core.flush() -- before the values are stored, and forget how to mend an overflow
      expect_row_by_row(instance, inputs, predictions, additions)
    end
  )
  return ok or core.stopped() and error(failure, 0) or false
end

---The accumulator that an addition was to, in another state of the same script.
---@param addition { path: any[] }
---@param state table
---@param mean lumet.Accumulator?
---@return any
function recording.target(addition, state, mean)
  local function follow(path)
    return rawget(path[2] and follow(path[2]) or state, path[1])
  end
  return addition.path[1] == nil and mean or follow(addition.path)
end

---One value for each row, stretched to the first axis of an addition's values.
---@param addition lumet.Addition
---@param by_row lumet.Tensor
---@return lumet.Tensor
function recording.stretched(addition, by_row)
  local repeats = #addition.values / #by_row
  return repeats == 1 and by_row or by_row:take(core.iota({ #by_row, repeats }, 0):flatten())
end

return recording
