---`lumet.classification.calibration`: bins of confidence, and how often each came true.
---The functions take a script's `self`, and keep their accumulators in it.
local accumulators = require("lumet.state.accumulators")
local core = require("lumet.core")
local reading = require("lumet.families.classification.reading")
local settings = require("lumet.families.classification.settings")

local ops = core.methods

---@class lumet.Calibration
local calibration = {}

---Checks the options, and makes the state.
---@param self lumet.Metric
---@param rules? table<string, lumet.OptionRule> For the script's own options.
function calibration.reset(self, rules)
  rules = settings.extended({ strategy = { "uniform", "quantile" } }, rules)
  settings.check_options(self.options, rules)
  local kind = self.options.strategy == "uniform" and accumulators.Counts or accumulators.List
  self.outcomes, self.confidence = kind(), kind()
end

---Counts a batch, or for bins by quantile keeps it.
---@param self lumet.Metric
---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@param bin_of fun(confidence: lumet.Tensor, bins: integer): lumet.Tensor For bins of equal width.
function calibration.add(self, y_true, y_pred, weight, bin_of)
  local confidence, came_true, counted = reading.claims(y_true, y_pred, weight, self.options)
  if self.options.strategy == "uniform" then
    local bin = bin_of(confidence, self.options.bins)
    self.outcomes:add_pairs(bin, came_true, counted)
    self.confidence:add_each(
      bin,
      counted and ops.where(counted, counted * confidence, 0) or confidence
    )
    return
  elseif weight then
    local message = "a weight is %s, but quantiles count samples; weights must be whole numbers"
    core.expect(weight:eq(weight:floor()), message, weight)
  end
  counted = counted and core.line_up(counted, confidence):broadcast_to(confidence:shape()):flatten()
  self.outcomes:add(came_true:flatten(), counted)
  self.confidence:add(confidence:flatten(), counted)
end

---Where an edge falls on a sample, rounding decides its bin. So the edges are worked out in the
---same steps as scikit-learn's, which go through percentiles.
---@param values lumet.Tensor
---@param weights lumet.Tensor
---@param bins integer
---@return lumet.Tensor
local function bins_by_quantile(values, weights, bins)
  if #values == 0 then
    return values
  end
  local order = values:argsort()
  local reached = weights:take(order):cumsum()
  local function value_at(places)
    return values:take(order:take(reached:searchsorted(places, "right")))
  end
  local places = (core.iota(bins - 1, 0) + 1) * (1 / bins) * 100 / 100 * (reached[-1] - 1)
  local low, high, share = value_at(places:floor()), value_at(places:ceil()), places % 1
  local edges =
    ops.where(share:lt(0.5), low + (high - low) * share, high - (high - low) * (1 - share))
  return edges:cummax():searchsorted(values)
end

---Each bin's mean confidence, how often that came true, and its weight. Empty bins are left out.
---@param self lumet.Metric
---@return { confidence: lumet.Tensor, frequency: lumet.Tensor, weight: lumet.Tensor }
function calibration.bins(self)
  local bins = self.options.bins
  local sizes, hits, confidence
  if self.options.strategy == "uniform" then
    local outcomes = self.outcomes:value(bins, 2)
    sizes, hits, confidence = outcomes:sum(1), outcomes:take(1, 1), self.confidence:value(bins)
  else
    local values, weights = self.confidence:value(), self.confidence:weights()
    local bin = bins_by_quantile(values, weights, bins)
    sizes, confidence = bin:bincount(weights, bins), bin:bincount(weights * values, bins)
    hits = bin:bincount(weights * self.outcomes:value(), bins)
  end
  return {
    confidence = (confidence / sizes):filter(sizes),
    frequency = (hits / sizes):filter(sizes),
    weight = sizes:filter(sizes),
  }
end

return calibration
