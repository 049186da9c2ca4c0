---What every metric should obey. A law computes one thing in two ways.
local core = require("lumet.core")
local differ = require("lumet.state.differ")
local growth = require("lumet.check.growth")
local merge = require("lumet.state.merge")
local slopes = require("lumet.check.slopes")

local TOLERANCE = 1e-6

---@class lumet.Subject
---@field new fun(): lumet.Runner With no data, and if possible from its script loaded afresh.
---@field definition lumet.Definition
---@field no_weights string? Why it cannot be given weights, if it cannot.

---Two descriptions, each with its value, and perhaps a fix that is likelier than the law's own.
---@alias lumet.Breach { [1]: string, [2]: any, [3]: string, [4]: any, raised: boolean?, fix: string? }

---@class lumet.Law
---@field name string
---@field claim string
---@field fix string
---@field short_form_fix? string For a script with no `result` hook, if that differs.
---@field test fun(subject: lumet.Subject, rows: lumet.Rows): lumet.Breach?
---@field excuse? fun(subject: lumet.Subject, rows: lumet.Rows): string? Why it does not apply.
---@field weighted? boolean Whether to try it again with weights.
---@field whole? boolean Whether a breach is shown without looking for a smaller input.

---@param subject lumet.Subject
---@param ... lumet.Rows
---@return any
local function result_of(subject, ...)
  local runner = subject.new()
  for _, rows in ipairs({ ... }) do
    rows:feed(runner)
  end
  return runner:result()
end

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

local PASS_WEIGHTS =
  "give `weight` to every accumulator, as in self.total:add(values, weight), and read a List's with :weights()"
local NO_SEAM =
  'a part cannot see the rows before it, so if `update` reads earlier rows, as from a Window, add a `merge` hook that counts the seam, or set skip_laws = { "merge" } to have merging refused; and keep all state in self'
local LEAVE_WEIGHTS =
  "the engine weights the values that update returns, so do not multiply them by `weight`; use it only where rows are pooled, as in a batch's mean"

---@type lumet.Law[]
return {
  {
    name = "reset",
    claim = "a reset metric equals a new one",
    fix = "keep all state in self, and make it in `reset`; a local outside the hooks, a global, or a field of the script's table outlives a reset",
    test = function(subject, rows)
      local earlier, later = halves(rows)
      return unless_equal("new", result_of(subject, later), "reset after other rows", function()
        local runner = earlier:feed(subject.new())
        runner:result()
        runner.members[1].state = nil -- what `previous` carries over is meant to last
        runner:reset()
        return later:feed(runner):result()
      end)
    end,
  },
  {
    name = "one_row",
    claim = "a batch of one row works",
    fix = "an epoch's last batch may have one row: give squeeze an axis, and do not divide by a batch's spread or by #rows - 1",
    test = function(subject, rows)
      local whole = result_of(subject, rows)
      local function is_nan(result)
        return type(result) == "number" and result ~= result
      end
      return unless_equal("in one batch", whole, "with the last row on its own", function()
        local result = result_of(subject, rows:slice(0, -1), rows:slice(-1))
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
      local whole = result_of(subject, rows)
      for _, size in ipairs({ 1, 2, 7 }) do
        local breach = size < rows.count
          and unless_equal("in one batch", whole, ("in batches of %d"):format(size), function()
            local runner = subject.new()
            for start = 0, rows.count - 1, size do
              rows:slice(start, start + size):feed(runner)
            end
            return runner:result()
          end)
        if breach then
          return breach
        end
      end
    end,
  },
  {
    name = "row_order",
    claim = "the order of rows does not matter",
    fix = 'treat tied scores alike (rank averages them, argsort does not), and sort what you keep. If order rightly matters, set skip_laws = { "row_order" }',
    excuse = if_batch_dependent,
    test = function(subject, rows)
      local whole = result_of(subject, rows)
      local function reordered(how, order)
        return unless_equal("in order", whole, how, function()
          return result_of(subject, rows:take(order:totable()))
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
      local once = result_of(subject, earlier, later)
      return unless_equal("read once", once, "read after each batch, and again", function()
        local runner = earlier:feed(subject.new())
        pcall(runner.result, runner) -- so few rows may have no result
        later:feed(runner):result()
        return runner:result()
      end)
    end,
  },
  {
    name = "merge",
    claim = "merging parts equals the whole",
    fix = "`merge` must add all of other's plain fields to self; accumulators merge by themselves, and state outside self cannot",
    weighted = true,
    excuse = function(subject, rows)
      local member = rows:feed(subject.new()).members[1]
      local field = not subject.definition.fields.merge and merge.needs_hook(member, member.state)
      return if_batch_dependent(subject)
        or field and ("%s is not an accumulator, and there is no merge hook"):format(field)
        or nil
    end,
    test = function(subject, rows)
      local earlier, later = halves(rows)
      local breach = unless_equal(
        "in one metric",
        result_of(subject, earlier, later),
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
      local whole = result_of(subject, earlier, later)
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
        result_of(subject, repeated),
        "with weight 2 on them",
        function()
          return result_of(subject, weighted)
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
      return unless_equal(
        "without rows 0, 3, ...",
        result_of(subject, fewer),
        "with weight 0 on them",
        function()
          return result_of(subject, weighted)
        end
      )
    end,
  },
  slopes,
  growth,
}
