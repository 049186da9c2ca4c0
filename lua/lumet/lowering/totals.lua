---A metric's accumulators as one vector that stays on a device, and the way back into the engine.
---
---The vector holds the faults; then every sum; then what rounding has taken from each; then the
---extremes and centres. All zeros is the empty state.
local accumulators = require("lumet.state.accumulators")
local cells_for = require("lumet.lowering.bounds")
local copy = require("lumet.state.copy")
local core = require("lumet.core")
local faults = require("lumet.lowering.faults")
local refuse = require("lumet.lowering.refuse")
local stand_ins = require("lumet.lowering.stand_ins")

local ops = core.methods

---One accumulator's part of the vector.
---@class lumet.Slot
---@field kind string Or "Rows", which counts those.
---@field by_column boolean
---@field shape integer[] Of its value, or of one row.
---@field path string The instance's position, then "mean", "state" or "labels", then keys; with dots.
---@field additions lumet.Adding[]?

local MOST_CELLS = 2 ^ 22

-- Each count is split this far, so that no float32 stops growing at 2^24 or gathers much rounding.
local CELLS_IN_ALL, FEWEST_LANES, MOST_LANES = 2 ^ 14, 4, 256

---The names of each kind's sums, and of what it keeps in other ways.
local PARTS = {
  Rows = { "rows", "" },
  Sum = { "total weight", "" },
  Mean = { "total weight", "" },
  Min = { "weight", "total" },
  Max = { "weight", "total" },
  Counts = { "cells", "" },
  Moments = { "mass counted rows x xx", "x_centre" },
  Comoments = { "mass counted rows x y xx yy xy", "x_centre y_centre" },
}
local SUMS, KEPT = 1, 2

local totals = {}

---@param slot lumet.Slot
---@return boolean
local function has_products(slot)
  return slot.kind == "Moments" and not slot.by_column and #slot.shape == 1
end

---Calls `visit` for each part of one sort, in the vector's order. Gives their length in all.
---@param slots lumet.Slot[]
---@param sort integer
---@param visit? fun(i: integer, name: string, shape: integer[], start: integer, stop: integer)
---@return integer
local function each_part(slots, sort, visit)
  local start = 0
  for i, slot in ipairs(slots) do
    for name in PARTS[slot.kind][sort]:gmatch("%S+") do
      local shape = (name == "mass" or name == "counted" or name == "rows") and {}
        or name == "xx" and has_products(slot) and { slot.shape[1], slot.shape[1] }
        or slot.shape
      local count = 1
      for _, length in ipairs(shape) do
        count = count * length
      end
      if visit then
        visit(i, name, shape, start, start + count)
      end
      start = start + count
    end
  end
  return start
end

---@param slots lumet.Slot[]
---@return integer
function totals.size(slots)
  return faults.SIZE + 2 * each_part(slots, SUMS) + each_part(slots, KEPT)
end

---@param slots lumet.Slot[]
---@param vector lumet.Tensor
---@return lumet.Tensor sums
---@return lumet.Tensor lost
---@return table<string, lumet.Tensor>[] parts Each slot's, by name.
local function split(slots, vector)
  local count, parts = each_part(slots, SUMS), {}
  local sums, lost =
    vector:slice(0, faults.SIZE, faults.SIZE + count), vector:slice(0, faults.SIZE + count)
  local kept = lost:slice(0, count)
  lost = lost:slice(0, 0, count)
  for sort, source in ipairs({ sums + lost, kept }) do
    each_part(slots, sort, function(i, name, shape, start, stop)
      parts[i] = parts[i] or {}
      parts[i][name] = core.tensor(source:slice(0, start, stop):reshape(shape))
    end)
  end
  return sums, lost, parts
end

---@param slots lumet.Slot[]
---@return string
function totals.layout(slots)
  local lines = {}
  for i, slot in ipairs(slots) do
    local setting = slot.by_column and "/columns" or ""
    lines[i] = ("%s%s(%s) %s"):format(slot.kind, setting, table.concat(slot.shape, ","), slot.path)
  end
  return table.concat(lines, "; ")
end

---Gives a slot its shape, from what is added to it.
---@param slot lumet.Slot
---@param checks lumet.Check[]
function totals.measure(slot, checks)
  for i, adding in ipairs(slot.additions) do
    local shape = { adding.values:shape() }
    if slot.kind == "Counts" then
      shape =
        { cells_for(adding.values, checks), adding.partners and cells_for(adding.partners, checks) }
      for axis = 1, i > 1 and #shape == #slot.shape and #shape or 0 do
        shape[axis] = math.max(shape[axis], slot.shape[axis])
        slot.shape[axis] = shape[axis]
      end
      if shape[1] * (shape[2] or 1) > MOST_CELLS then
        local reason =
          "nothing keeps the keys of these Counts within %d cells; give a score for each class, or check the keys with lumet.expect(keys:le(n), ...)"
        refuse.because(adding.place .. reason:format(MOST_CELLS))
      end
    elseif slot.by_column or slot.kind:find("oments") then
      table.remove(shape, 1)
    else
      shape = {}
    end
    if i > 1 and table.concat(shape, " ") ~= table.concat(slot.shape, " ") then
      core.fail(adding.place .. "every addition to an accumulator needs the same columns", "shape")
    end
    slot.shape = shape
  end
end

---What one addition gives each part of its slot, given the parts so far.
---@type table<string, fun(slot: lumet.Slot, adding: lumet.Adding, old: table, heard: lumet.Heard): table>
local ADDED = {}

function ADDED.Sum(_, adding)
  local total, weight =
    core.contribution(adding.accumulator, adding.values, adding.weight, adding.mask)
  return { total = total, weight = weight }
end
ADDED.Mean, ADDED.Min, ADDED.Max = ADDED.Sum, ADDED.Sum, ADDED.Sum

function ADDED.Rows(_, adding)
  return { rows = adding.values }
end

function ADDED.Counts(slot, adding, _, heard)
  local shape = { adding.values:shape() }
  local weight = adding.weight and core.line_up(adding.weight, adding.values)
  local cell, shares, cells = core.tensor(0), core.full(shape, 1) * (weight or 1), 1
  for axis, keys in ipairs({ adding.values, adding.partners }) do
    core.expect_same_shape(adding.values, keys)
    local length = slot.shape[axis]
    ---@type any
    local fits = core.within(keys, 0, length - 1, true)
    local message = "%skey %%s is not a whole number from 0 to %d, as counts on a device need"
    stand_ins.expect(heard, fits, message:format(adding.place, length - 1), keys, weight)
    cell, cells =
      cell * length + (fits == true and keys or ops.where(fits, keys, 0)), cells * length
  end
  local lanes = math.floor(math.max(FEWEST_LANES, math.min(CELLS_IN_ALL / cells, MOST_LANES)))
  local lane = core.iota(shares:size(), 0) % lanes
  local counts = shares
    :flatten()
    :segment_sum(stand_ins.trust(heard, cell:flatten() + lane * cells), lanes * cells)
  counts = counts:reshape(lanes, cells)
  -- Apart, the multiples of 4096 and the remainders each add up exactly.
  local bulk = (counts / 4096):floor() * 4096
  return { cells = bulk:sum(0), rest = ops.where(bulk:isfinite(), counts - bulk, 0):sum(0) }
end

---The first batch with any weight fixes the centres. A column that never varies is then exactly 0.
function ADDED.Moments(slot, adding, old)
  local function as_rows(x)
    return (x:ndim() == 0 and x:reshape(1) or x):astype("float64")
  end
  local series = { x = as_rows(adding.values), y = adding.partners and as_rows(adding.partners) }
  core.expect_same_shape(series.x, series.y or series.x)
  local ones = core.full(#series.x, 1)
  local weight = adding.weight and core.line_up(adding.weight, ones) * ones or ones
  local added = { mass = weight:sum(), counted = weight:ne(0):sum(), rows = core.tensor(#ones) }
  local function total(x)
    return core.times(core.line_up(weight, x), x):sum(0)
  end
  for _, name in ipairs({ "x", series.y and "y" }) do
    local x = assert(series[name])
    local row = x:take(weight:argmax(0, true), 0)
    local mean = row + (total(x - row) / added.mass):expand_dims(0)
    local before = old[name .. "_centre"]
    local centre = ops.where(old.mass, before, ops.where(mean:isfinite(), mean, 0):squeeze(0))
    series[name], added[name .. "_centre"] = x - centre:expand_dims(0), centre
    added[name], added[name .. name] = total(series[name]), total(series[name]:square())
  end
  added.xy = series.y and total(series.x * series.y)
  if has_products(slot) then
    local x = ops.where(weight:expand_dims(1), series.x, 0)
    added.xx = (x * weight:expand_dims(1)):transpose():matmul(x)
  elseif not slot.by_column and #slot.shape > 1 then
    core.fail(adding.place .. "Moments takes shape (N) or (N, D)", "shape")
  end
  return added
end
ADDED.Comoments = ADDED.Moments

---@param slot lumet.Slot
---@param old table<string, lumet.Tensor>
---@param heard lumet.Heard
---@return table<string, lumet.Tensor> # What to add to each sum, and the new value of the rest.
local function changes_of(slot, old, heard)
  local changes, now = {}, copy(old)
  for _, adding in ipairs(slot.additions) do
    local added = ADDED[slot.kind](slot, adding, now, heard)
    if slot.kind == "Min" or slot.kind == "Max" then
      local extreme = ops[slot.kind:lower() .. "imum"](now.total, added.total)
      added.total = ops.where(added.weight, ops.where(now.weight, extreme, added.total), now.total)
    end
    for name in PARTS[slot.kind][SUMS]:gmatch("%S+") do
      local term = added[name]:size() > 1 and added[name]:reshape({ old[name]:shape() })
        or core.full({ old[name]:shape() }, added[name]:reshape({}))
      changes[name], now[name] = changes[name] and changes[name] + term or term, now[name] + term
    end
    changes.rest = added.rest and added.rest + (changes.rest or 0)
    for name in PARTS[slot.kind][KEPT]:gmatch("%S+") do
      changes[name], now[name] = added[name], added[name]
    end
  end
  return changes
end

---Knuth's two-sum, by which a pair of float32 keeps about 14 digits.
---@param sums lumet.Tensor
---@param lost lumet.Tensor
---@param terms lumet.Tensor
---@return lumet.Tensor sums
---@return lumet.Tensor lost
local function add_exactly(sums, lost, terms)
  local rough = sums + terms
  local taken = rough - sums
  lost = lost + ((sums - (rough - taken)) + (terms - taken))
  sums = rough + ops.where(rough:isfinite(), lost, 0)
  return sums, ops.where(sums:isfinite(), lost - (sums - rough), 0)
end

---The vector after a batch. One that fails a check changes only the faults.
---@param slots lumet.Slot[]
---@param vector lumet.Tensor
---@param heard lumet.Heard
---@param rows integer
---@return lumet.Tensor
---@return table messages As `faults.after` gives them.
function totals.after(slots, vector, heard, rows)
  local sums, lost, parts = split(slots, vector)
  local changes, lists = {}, { {}, {} }
  for i, slot in ipairs(slots) do
    changes[i] = changes_of(slot, parts[i], heard)
  end
  for sort, list in ipairs(lists) do
    each_part(slots, sort, function(i, name)
      list[#list + 1] = changes[i][name]:astype("float64"):flatten()
    end)
  end
  local rests, has_rest = {}, false
  each_part(slots, SUMS, function(i, _, _, start, stop)
    rests[#rests + 1], has_rest =
      changes[i].rest or core.full(stop - start, 0), has_rest or changes[i].rest ~= nil
  end)
  sums, lost =
    add_exactly(sums, has_rest and lost + ops.concat(rests) or lost, ops.concat(lists[SUMS]))
  local counted = ops.concat({ sums, lost, lists[KEPT][1] and ops.concat(lists[KEPT]) })
  local fault, failed, messages = faults.after(heard.checks, rows, vector:slice(0, 0, faults.SIZE))
  counted = failed and ops.where(failed, vector:slice(0, faults.SIZE), counted) or counted
  return ops.concat({ fault, counted }), messages
end

local function refuse_layout()
  core.fail("these totals do not fit their layout, or that does not fit this metric", "usage")
end

---@param layout string
---@return lumet.Slot[]
local function slots_in(layout)
  local slots = {}
  for line in layout:gmatch("[^; ][^;]*") do
    local kind, setting, lengths, path = line:match("^(%a+)([/%a]*)%(([%d,]*)%) (%S+)$")
    local slot = { kind = PARTS[kind] and kind or refuse_layout(), shape = {}, path = path }
    for length in lengths:gmatch("%d+") do
      slot.shape[#slot.shape + 1] = tonumber(length)
    end
    slots[#slots + 1], slot.by_column = slot, setting ~= ""
  end
  return slots
end

---The positions of the total and the weight of the first instance's mean, if it has the short form.
---@param layout string
---@return integer[]?
function totals.mean_in(layout)
  local slots, found = slots_in(layout), {}
  each_part(slots, SUMS, function(i, _, _, start)
    found[#found + 1] = slots[i].path == "1.mean"
        and slots[i].kind == "Mean"
        and faults.SIZE + start
      or nil
  end)
  return found[1] and found
end

---@param kind string
---@param by_column boolean
---@param total lumet.Tensor
---@param weight lumet.Tensor?
---@return lumet.Packed
local function packed_totals(kind, by_column, total, weight)
  local zeros = core.full({ total:shape() }, 0)
  return {
    kind = kind,
    setting = by_column,
    totals = ops.stack({ total, zeros, weight or zeros, zeros }, -1),
  }
end

---@param slot lumet.Slot
---@param parts table<string, lumet.Tensor>
---@return lumet.Packed
local function packed_of(slot, parts)
  if slot.kind == "Counts" then
    return { kind = "Counts", counts = parts.cells }
  elseif not parts.mass then
    return packed_totals(slot.kind, slot.by_column, parts.total, parts.weight)
  end
  local rows = math.floor(parts.rows:item())
  ---@type lumet.Packed
  local packed = { kind = slot.kind, setting = slot.by_column, rows = rows, centred_at = 0 }
  packed.counted = math.floor(math.min(parts.counted:item(), 2))
  packed.weight = packed_totals("Sum", false, parts.mass)
  for name, part in pairs(parts) do
    if #name <= 2 then
      packed[name] = packed_totals("Sum", true, part)
    elseif name:find("centre") and packed.counted > 0 then
      packed[name] = part:expand_dims(0)
    end
  end
  return packed
end

---Adds such a vector to a collection's state: all of it, or after an error none.
---@param collection lumet.Collection
---@param layout string
---@param vector lumet.Tensor
function totals.absorb(collection, layout, vector)
  local slots = slots_in(layout)
  if not slots[1] or slots[1].kind ~= "Rows" or #vector ~= totals.size(slots) then
    refuse_layout()
  end
  local _, _, parts = split(slots, vector)
  local rows, roots = parts[1].rows:item(), {}
  if rows == 0 then
    return
  end
  for i, instance in ipairs(collection.instances) do
    local seen = core.progress(instance.native)
    roots[i] = copy({
      state = instance.state,
      mean = instance.mean,
      labels = instance.labels.evidence or {},
    })
    roots[i].rows = seen + math.floor(rows + 0.5)
  end
  for i = 2, #slots do
    local holder, key = { roots }, 1 ---@type any, any
    for word in slots[i].path:gmatch("[^.]+") do
      holder, key = rawget(holder, key), tonumber(word) or word
      holder = type(holder) == "table" and holder or refuse_layout()
    end
    local added = accumulators.unpack(packed_of(slots[i], parts[i]))
    if rawget(holder, key) == nil then
      rawset(holder, key, added)
    else
      accumulators.merge(holder[key], added)
    end
  end
  for i, instance in ipairs(collection.instances) do
    instance:install(roots[i].state, roots[i].mean, roots[i].rows)
    instance.labels.evidence = next(roots[i].labels) and roots[i].labels or nil
  end
end

return totals
