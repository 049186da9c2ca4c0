---Losses made of the soft counts of true positives, false positives and false negatives.
local accumulators = require("lumet.state.accumulators")
local binary = require("lumet.families.losses.binary")
local categorical = require("lumet.families.losses.categorical")
local checks = require("lumet.families.losses.checks")
local core = require("lumet.core")
local definition = require("lumet.runtime.scripts.definition")
local optional = require("lumet.runtime.scripts.options").optional
local regression = require("lumet.families.regression")

local ops = core.methods

---@class lumet.OverlapOptions: lumet.BinaryOptions, lumet.CategoricalOptions
---@field per_class boolean
---@field pooled boolean
---@field [string] any

---@alias lumet.OverlapRatio fun(hits: lumet.Tensor, false_alarms: lumet.Tensor, misses: lumet.Tensor, options: lumet.OverlapOptions): lumet.Tensor, lumet.Tensor

---@class lumet.OverlapLosses
local overlap = {}

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@param options lumet.OverlapOptions
---@return lumet.Tensor targets
---@return lumet.Tensor probabilities With any class axis last.
---@return lumet.Tensor? kept
local function read_masks(y_true, y_pred, weight, options)
  checks.expect_both(y_true, y_pred)
  if y_pred:ndim() > y_true:ndim() then
    local labels, scores, kept = categorical.classes(y_true, y_pred, weight, options)
    local probabilities = options.from_logits and scores:softmax(-1) or scores
    local wanted = categorical.distributions(labels, scores)
    return wanted:astype((wanted * probabilities):dtype()), probabilities, kept
  elseif options.per_class then
    if y_pred:ndim() < 2 or y_pred:size(options.axis) and options.axis % y_pred:ndim() == 0 then
      core.fail(
        "per_class needs a class axis after that of the samples; the option `axis` names it",
        "shape"
      )
    end
    y_true, y_pred = y_true:moveaxis(options.axis, -1), y_pred:moveaxis(options.axis, -1)
  end
  local targets, kept = binary.binary_targets(y_true, y_pred, weight, options)
  return targets, options.from_logits and y_pred:sigmoid() or y_pred, kept
end

---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@param options lumet.OverlapOptions
---@return lumet.Tensor[] counts Hits, false alarms and misses, each (samples, classes or 1).
local function soft_counts(y_true, y_pred, weight, options)
  local y, p, kept = read_masks(y_true, y_pred, weight, options)
  local counts = { y * p, (1 - y) * p, y * (1 - p) }
  for i, each in ipairs(counts) do
    each = kept and ops.where(core.line_up(kept, each), each, 0) or each
    counts[i] = each:reshape(#p, -1, options.per_class and p:size(-1) or 1):sum(1)
  end
  return counts
end

---Makes the loss `1 - above / below`, which is 0 where both are 0.
---@param defaults table<string, number> The ratio's own options, none of which may be negative.
---@param ratio lumet.OverlapRatio Gives `above` and `below`.
---@return lumet.Loss
function overlap.overlap_loss(defaults, ratio)
  local options =
    { from_logits = false, per_class = false, pooled = false, axis = -1, ignore_index = optional }
  local rules = {}
  for name, default in pairs(defaults) do
    options[name], rules[name] = default, "not_negative"
  end
  local Loss =
    definition.loss({ inputs = { y_true = "labels", y_pred = "numbers" }, options = options })

  function Loss:shortfall(counts)
    local above, below = ratio(counts[1], counts[2], counts[3], self.options)
    return ops.where(below:eq(0), 0, 1 - above / below):mean(-1)
  end

  function Loss:reset()
    checks.check_options(self.options, rules)
    self.mean, self.totals = accumulators.Mean(), {}
    for i = 1, self.options.pooled and 3 or 0 do
      self.totals[i] = accumulators.Sum({ axis = 0 })
    end
  end

  function Loss:update(y_true, y_pred, weight)
    local counts = soft_counts(y_true, y_pred, weight, self.options)
    local values = self:shortfall(counts)
    self.mean:add(values, weight)
    if not self.options.pooled then
      return values
    end
    for i, each in ipairs(counts) do
      self.totals[i]:add(each, weight)
      counts[i] = (weight and checks.scaled(core.line_up(weight, each), each) or each):sum(0, true)
    end
    return self:shortfall(counts):sum()
  end

  function Loss:result()
    local mean, totals = regression.warn_of_nan(self.mean:value()), self.totals
    if not self.options.pooled or mean ~= mean then
      return mean
    end
    return self:shortfall({ totals[1]:value(), totals[2]:value(), totals[3]:value() })
  end

  return Loss
end

return overlap
