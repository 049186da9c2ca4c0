---What every metric should obey. A law computes one thing in two ways.
local core = require("lumet.core")
local differ = require("lumet.state.differ")
local growth = require("lumet.check.growth")
local merge = require("lumet.state.merge")
local slopes = require("lumet.check.slopes")
local truth = require("lumet.check.truth")
local value = require("lumet.check.value")

local ops = core.methods

local TOLERANCE = 1e-6

---@class lumet.Subject
---@field new fun(): lumet.Collection With no data, and if possible from its script loaded afresh.
---@field result_of fun(...: lumet.Rows): any That of a new one, after those batches.
---@field final_result_of fun(rows: lumet.Rows): any The same, but rows that are unclear are refused.
---@field other_results fun(): fun(): any Goes through its results on the made-up data that it accepts.
---@field definition lumet.Definition
---@field origin lumet.Origin
---@field no_weights string? Why it cannot be given weights, if it cannot.

---One or two descriptions, each followed by its value.
---@class lumet.Breach
---@field [integer] any
---@field raised? boolean Whether the second value is an error.
---@field cause? string
---@field fix? string One that is likelier than the law's own.
---@field text? string In place of all that.

---@class lumet.Law
---@field name string
---@field claim string
---@field fix string
---@field short_form_fix? string For a script with no `result` hook, if that differs.
---@field test fun(subject: lumet.Subject, rows: lumet.Rows): lumet.Breach?
---@field excuse? fun(subject: lumet.Subject, rows: lumet.Rows): string? Why it does not apply.
---@field weighted? boolean Whether to try it again with weights.
---@field tied? boolean Whether to try it again with ties.
---@field remark? fun(subject: lumet.Subject, rows: lumet.Rows): string What to say if it holds.
---@field whole? boolean Whether a breach is shown without looking for a smaller input.

---@param first string
---@param expected any
---@param second string
---@param action fun(): any
---@return lumet.Breach?
local function unless_equal(first, expected, second, action)
  local ok, actual = pcall(action)
  if not ok and core.stopped() then
    error(actual, 0)
  elseif not ok then
    return { first, expected, second, actual, raised = true }
  end
  local path, left, right = differ.find(expected, actual, TOLERANCE)
  local where = path and path ~= "" and (" (result%s)"):format(path) or ""
  return path and { first .. where, left, second .. where, right }
end

---@param rows lumet.Rows
---@return lumet.Rows
---@return lumet.Rows
local function halves(rows)
  local middle = math.ceil(rows.count / 3) -- unequal, or a mean of means would pass
  return rows:slice(0, middle), rows:slice(middle)
end

---@param subject lumet.Subject
---@return string?
local function if_batch_dependent(subject)
  return subject.definition.fields.batch_dependent and "the script is batch_dependent" or nil
end

---@param subject lumet.Subject
---@return string?
local function if_unweighted(subject)
  return subject.no_weights or if_batch_dependent(subject)
end

---@param rows lumet.Rows
---@param factor number For every third row.
---@return lumet.Rows weighted
---@return lumet.Rows unweighted With those rows `factor` times each.
local function reweighed(rows, factor)
  local factors, positions = {}, {}
  for row = 0, rows.count - 1 do
    factors[row + 1] = row % 3 == 0 and factor or 1
    for _ = 1, factors[row + 1] do
      positions[#positions + 1] = row
    end
  end
  local weight = rows.weight and rows.weight * core.line_up(factors, rows.weight) or factors
  return rows:with({ weight = weight }), rows:take(positions)
end

---Whether this is what accumulators give when nothing has counted.
---@param part any
---@return boolean
local function is_empty(part)
  if type(part) ~= "table" then
    return ops.any(ops.logical_and(ops.isfinite(part), ops.ne(part, 0))) == 0
  end
  for _, field in pairs(part) do
    if not is_empty(field) then
      return false
    end
  end
  return true
end

---A key whose rows all have weight 0 may be listed with nothing counted, or not be listed at all.
---@param result any
---@param other any A result that has not met those rows.
---@return any
local function without_unmet_keys(result, other)
  if type(result) == "table" and type(other) == "table" then
    local kept = {}
    for key, part in pairs(result) do
      kept[key] = (other[key] ~= nil or not is_empty(part)) and without_unmet_keys(part, other[key])
        or nil
    end
    return kept
  elseif
    type(result) == "userdata"
    and type(other) == "userdata"
    and result:ndim() == other:ndim()
  then
    for axis, length in ipairs({ other:shape() }) do -- keys that are positions
      if result:size(axis - 1) > length and is_empty(result:slice(axis - 1, length)) then
        result = result:slice(axis - 1, 0, length)
      end
    end
  end
  return result
end

local PASS_WEIGHTS =
  "give `weight` to every accumulator, as in self.total:add(values, weight), and read a List's with :weights()"
local NO_SEAM =
  'a part cannot see the rows before it, so if `update` reads earlier rows, as from a Window, add a `merge` hook that counts the seam, or set skip_laws = { "merge" } to have merging refused; and keep all state in self'
local LEAVE_WEIGHTS =
  "the engine weights the values that update returns, so do not multiply them by `weight`; use it only where rows are pooled, as in a batch's mean"

---@type lumet.Law[]
return {
  value,
  truth,
  {
    name = "reset",
    claim = "a reset metric equals a new one",
    fix = "keep all state in self, and make it in `reset`; a local outside the hooks, a global, or a field of the script's table outlives a reset",
    test = function(subject, rows)
      local earlier, later = halves(rows)
      return unless_equal("new", subject.result_of(later), "reset after other rows", function()
        local collection = earlier:feed(subject.new())
        collection:result()
        collection.instances[1].state = nil -- what `previous` carries over is meant to last
        collection:reset()
        return later:feed(collection):result()
      end)
    end,
  },
  {
    name = "one_row",
    claim = "a batch of one row works",
    fix = "an epoch's last batch may have one row: give squeeze an axis, and do not divide by a batch's spread or by #rows - 1",
    test = function(subject, rows)
      local whole = subject.result_of(rows)
      local function is_nan(result)
        return type(result) == "number" and result ~= result
      end
      return unless_equal("in one batch", whole, "with the last row on its own", function()
        local result = subject.result_of(rows:slice(0, -1), rows:slice(-1))
        return is_nan(result) and result or whole
      end)
    end,
  },
  {
    name = "batch_size",
    claim = "the batch size does not matter",
    fix = "a mean of batch values is not the value of all rows: add each sample's value to an accumulator, and finish the formula in `result`. If batches rightly matter, set batch_dependent = true",
    excuse = if_batch_dependent,
    weighted = true,
    test = function(subject, rows)
      local whole = subject.result_of(rows)
      for _, size in ipairs({ 1, 2, 7 }) do
        local breach = size < rows.count
          and unless_equal("in one batch", whole, ("in batches of %d"):format(size), function()
            local collection = subject.new()
            for start = 0, rows.count - 1, size do
              rows:slice(start, start + size):feed(collection)
            end
            return collection:result()
          end)
        if breach then
          return breach
        end
      end
    end,
  },
  {
    name = "row_order",
    claim = "the order of rows does not matter, even among ties",
    fix = 'treat tied scores alike (rank averages them, argsort does not), and sort what you keep. If order rightly matters, set skip_laws = { "row_order" }',
    excuse = if_batch_dependent,
    tied = true,
    test = function(subject, rows)
      local whole = subject.result_of(rows)
      local function reordered(how, order)
        return unless_equal("in order", whole, how, function()
          return subject.result_of(rows:take(order:totable()))
        end)
      end
      return reordered("reversed", core.iota(rows.count, 0):flip())
        or reordered("shuffled", core.random(rows.count, 5):argsort())
    end,
  },
  {
    name = "result",
    claim = "reading the result changes nothing",
    fix = "`result` may be called at any time, so it must work in locals and leave self as it is",
    test = function(subject, rows)
      local earlier, later = halves(rows)
      local once = subject.result_of(earlier, later)
      return unless_equal("read once", once, "read after each batch, and again", function()
        local collection = earlier:feed(subject.new())
        pcall(collection.result, collection) -- so few rows may have no result
        later:feed(collection):result()
        return collection:result()
      end)
    end,
  },
  {
    name = "merge",
    claim = "merging parts equals the whole",
    fix = "`merge` must add all of other's plain fields to self; accumulators merge by themselves, and state outside self cannot",
    weighted = true,
    excuse = function(subject, rows)
      local instance = rows:feed(subject.new()).instances[1]
      local field = not subject.definition.fields.merge
        and merge.needs_hook(instance, instance.state)
      return if_batch_dependent(subject)
        or field and ("%s is not an accumulator, and there is no merge hook"):format(field)
        or nil
    end,
    test = function(subject, rows)
      local earlier, later = halves(rows)
      local breach = unless_equal(
        "in one metric",
        subject.result_of(earlier, later),
        "merged",
        function()
          local merged = subject.new()
          merged:merge(earlier:feed(subject.new()))
          merged:merge(later:feed(subject.new()))
          return merged:result()
        end
      )
      if breach and not subject.definition.fields.merge then
        breach.fix = NO_SEAM
      end
      return breach
    end,
  },
  {
    name = "save",
    claim = "a saved state loads and goes on",
    fix = "keep all state in self, as numbers, strings, booleans, plain tables, tensors and accumulators",
    test = function(subject, rows)
      local earlier, later = halves(rows)
      local whole = subject.result_of(earlier, later)
      return unless_equal("never saved", whole, "saved part way, and loaded", function()
        local bytes = earlier:feed(subject.new()):save_bytes()
        local loaded = subject.new()
        loaded:load_bytes(bytes)
        return later:feed(loaded):result()
      end)
    end,
  },
  {
    name = "weight_2",
    claim = "weight 2 equals a repeated row",
    fix = PASS_WEIGHTS,
    short_form_fix = LEAVE_WEIGHTS,
    excuse = if_unweighted,
    test = function(subject, rows)
      local weighted, repeated = reweighed(rows, 2)
      return unless_equal(
        "with rows 0, 3, ... repeated",
        subject.result_of(repeated),
        "with weight 2 on them",
        function()
          return subject.result_of(weighted)
        end
      )
    end,
  },
  {
    name = "weight_0",
    claim = "weight 0 equals a removed row",
    fix = PASS_WEIGHTS,
    short_form_fix = LEAVE_WEIGHTS,
    excuse = if_unweighted,
    test = function(subject, rows)
      local weighted, fewer = reweighed(rows, 0)
      local expected = subject.result_of(fewer)
      return unless_equal("without rows 0, 3, ...", expected, "with weight 0 on them", function()
        return without_unmet_keys(subject.result_of(weighted), expected)
      end)
    end,
  },
  slopes.gradient,
  slopes.flat,
  slopes.hessian,
  growth,
}
