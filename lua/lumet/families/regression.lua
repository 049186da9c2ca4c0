---`lumet.regression`: what scores of real-valued predictions share.
---A matrix holds one output in each column. Any other shape is a single output.
local checks = require("lumet.families.losses.checks")
local core = require("lumet.core")
local lumet = require("lumet")
local scales = require("lumet.tensor.scales")

---@class lumet.RegressionOptions
---@field multioutput "uniform_average"|"raw_values"|"pooled"|"variance_weighted"
---@field output_weights number[]?
---@field [string] any

---@class lumet.PairedMoments
---@field x_mean any
---@field y_mean any
---@field x_variance any
---@field y_variance any
---@field covariance any

local NAN = 0 / 0
local CUMULATIVE_ROUNDING = 1e-11

---@class lumet.Regression
local regression = { unit = scales.unit }

---The defaults that `outputs` and `combine` need, with a script's own added.
---@param more? table<string, any>
---@return table<string, any>
function regression.options(more)
  local defaults = more or {}
  defaults.multioutput, defaults.output_weights = "uniform_average", lumet.optional
  return defaults
end

---Refuses options that `combine` could not follow, or that break a script's own rules.
---@param settings lumet.RegressionOptions
---@param rules? table<string, string|string[]> As for `lumet.losses.check_options`.
---@param has_variances? boolean Whether the script offers `variance_weighted`.
function regression.check_options(settings, rules, has_variances)
  rules = rules or {}
  rules.output_weights = "weights"
  rules.multioutput =
    { "uniform_average", "raw_values", "pooled", has_variances and "variance_weighted" or nil }
  checks.check_options(settings, rules)
  local total = settings.output_weights and lumet.sum(settings.output_weights)
  if total == 0 or total == math.huge then
    core.fail("output_weights must be finite, and not all 0", "usage")
  elseif total and settings.multioutput ~= "uniform_average" then
    core.fail("output_weights cannot go with multioutput=" .. settings.multioutput, "usage")
  end
end

---The inputs as `(N)` or `(N, outputs)`.
---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@param settings lumet.RegressionOptions
---@return lumet.Tensor y_true
---@return lumet.Tensor y_pred
---@return lumet.Tensor? weight
function regression.outputs(y_true, y_pred, weight, settings)
  lumet.expect_same_shape(y_true, y_pred)
  local rank = y_true:ndim()
  if rank == 1 or rank == 2 and settings.multioutput ~= "pooled" then
    return y_true, y_pred, weight
  end
  weight = weight and (core.line_up(weight, y_true) * lumet.ones({ y_true:shape() })):flatten()
  return y_true:flatten(), y_pred:flatten(), weight
end

---Inputs in which y_pred has several numbers for each of y_true, on one more axis.
---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@return lumet.Tensor y_true With that axis, of length 1.
---@return lumet.Tensor y_pred
function regression.ensembles(y_true, y_pred)
  checks.expect_both(y_true, y_pred)
  local shapes = { table.concat({ y_true:shape() }, ", "), table.concat({ y_pred:shape() }, ", ") }
  if shapes[1] == shapes[2] then -- an axis of length 1 has been dropped
    return y_true:expand_dims(-1), y_pred:expand_dims(-1)
  end
  local y = y_true:ndim() < y_pred:ndim() and y_true:expand_dims(-1) or y_true
  if table.concat({ y:shape() }, ", ") ~= shapes[2]:gsub("%d+$", "1") then
    local message = "y_true has shape (%s), so y_pred needs that shape and one more axis, not (%s)"
    core.fail(message:format(shapes[1], shapes[2]), "shape")
  end
  return y, y_pred
end

---Refuses NaN in a row that counts, for scores in which it would otherwise be sorted away.
---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
function regression.expect_no_nan(y_true, y_pred, weight)
  lumet.expect_same_shape(y_true, y_pred)
  local advice = " is %s; drop such rows, or give them weight 0"
  checks.expect(weight, y_true:eq(y_true), "y_true" .. advice, y_true)
  checks.expect(weight, y_pred:eq(y_pred), "y_pred" .. advice, y_pred)
end

---`log(1 + y_pred) - log(1 + y_true)`.
---@param y_true lumet.Tensor
---@param y_pred lumet.Tensor
---@param weight lumet.Tensor?
---@param clip_below number? Lower values are raised to it.
---@return lumet.Tensor
function regression.log_error(y_true, y_pred, weight, clip_below)
  if clip_below then
    y_true, y_pred = y_true:maximum(clip_below), y_pred:maximum(clip_below)
  end
  local advice = " is %s, but a log error needs values above -1; clip_below=0 raises lower ones"
  checks.expect(weight, y_true:gt(-1), "y_true" .. advice, y_true)
  checks.expect(weight, y_pred:gt(-1), "y_pred" .. advice, y_pred)
  return y_pred:log1p() - y_true:log1p()
end

---Gives the scores back, and warns if any is NaN.
---@param scores any
---@param cause? string What leaves this score undefined, besides bad or missing data.
---@return any
function regression.warn_of_nan(scores, cause)
  if lumet.any(lumet.isnan(scores)) == 1 then
    local message = "%sno row has counted, or an input is NaN or infinite"
    lumet.undefined(message:format(cause and cause .. ", " or ""))
  end
  return scores
end

---One result from the score of each output, as the options say.
---@param scores any A number, or a tensor with one for each output.
---@param settings lumet.RegressionOptions
---@param variances? any Of each output's y_true, for `variance_weighted`.
---@return any
function regression.combine(scores, settings, variances)
  local weights = settings.output_weights
  if settings.multioutput == "raw_values" then
    return scores
  elseif settings.multioutput == "variance_weighted" and lumet.any(variances) == 1 then
    weights = variances
  elseif not weights then
    return lumet.mean(scores)
  elseif lumet.size(weights) ~= lumet.size(scores) and scores == scores then
    local message = "output_weights has %d numbers, but there are %d outputs"
    core.fail(message:format(lumet.size(weights), lumet.size(scores)), "usage")
  end
  weights = lumet.flatten(weights) / scales.unit(weights)
  return lumet.where(weights, weights * scores, 0):sum() / weights:sum()
end

---For each output, a unit in which squares fit in float64. It suits the first size that is not 0.
---@param size any
---@param other_size? any
---@return any
function regression.units(size, other_size)
  return scales.unit_near(lumet.where(size, size, other_size or 0))
end

---Variances in one unit, for `combine`, from variances in units of their own.
---@param variances any
---@param units any
---@return any
function regression.in_one_unit(variances, units)
  local greatest = lumet.max(lumet.where(variances, units, 0))
  return lumet.where(variances, variances * (units / greatest) ^ 2, 0)
end

---`1 - loss / baseline`, the form of R² and its kin. Where y_true is constant the baseline is 0:
---the score is then 1 for no loss and otherwise 0, or NaN without `force_finite`.
---@param loss any
---@param baseline any The loss of the best constant prediction.
---@param weight any How much data there was. One row is too little.
---@param force_finite boolean
---@return any
function regression.skill(loss, baseline, weight, force_finite)
  local is_constant = lumet.eq(baseline, 0)
  local fallback = NAN
  if force_finite and lumet.any(is_constant) == 1 and lumet.min(weight) > 1 then
    lumet.warn(
      "y_true is constant, so the score is taken as 1 if it is met exactly, and otherwise as 0"
    )
    fallback = lumet.where(lumet.isnan(loss), NAN, lumet.eq(loss, 0))
  end
  local scores = lumet.where(is_constant, fallback, 1 - loss / baseline)
  return regression.warn_of_nan(scores, "y_true does not vary")
end

---What `lumet.Comoments` gives for each column, but within each sample.
---@param x lumet.Tensor
---@param y lumet.Tensor
---@param axis integer
---@param rescale? "each"|"together" Whether to divide vectors of extreme size by a unit.
---@return lumet.PairedMoments
function regression.comoments(x, y, axis, rescale)
  lumet.expect_same_shape(x, y)
  x, y = lumet.losses.vectors(x, axis), lumet.losses.vectors(y, axis)
  if rescale and not core.are_narrow(x, y) then
    local unit = rescale == "together" and scales.common_unit(x, y)
    x, y = x / (unit or scales.unit(x, -1)), y / (unit or scales.unit(y, -1))
  end
  -- From its first element, a constant vector is exactly 0, whatever its mean rounds to.
  local x_shifted, y_shifted = x - x:slice(-1, 0, 1), y - y:slice(-1, 0, 1)
  local covariance = (x_shifted - x_shifted:mean(-1, true)) * (y_shifted - y_shifted:mean(-1, true))
  return {
    x_mean = x:mean(-1),
    y_mean = y:mean(-1),
    x_variance = x_shifted:var(-1),
    y_variance = y_shifted:var(-1),
    covariance = covariance:mean(-1),
  }
end

---Calls `score(weights, column, other_column)` for each output of the rows that were kept.
---@param score fun(weights: lumet.Tensor, column: lumet.Tensor, other_column: any): number
---@param list lumet.List
---@param other_list? lumet.List
---@return any scores NaN if there are no rows.
function regression.each_output(score, list, other_list)
  local rows, other_rows, weights = list:value(), other_list and other_list:value(), list:weights()
  if #rows == 0 then
    return NAN
  elseif rows:ndim() == 1 then
    return score(weights, rows, other_rows)
  end
  local scores = {}
  for output = 0, rows:size(1) - 1 do
    local other = other_rows and other_rows:take(output, 1)
    scores[output + 1] = score(weights, rows:take(output, 1), other)
  end
  return lumet.tensor(scores)
end

---The value with a share `q` of the weight below it: the midpoint, if that falls between two.
---@param values lumet.Tensor One axis, not empty.
---@param weights lumet.Tensor All above 0.
---@param q number
---@return number
function regression.weighted_quantile(values, weights, q)
  local order = values:argsort()
  local reached = (weights / scales.unit(weights)):take(order):cumsum()
  local function value_at(share)
    return values[order[math.min(reached:searchsorted(share * reached[-1]), #values - 1)]]
  end
  local greatest = values[order[-1]] -- NaN sorts last
  return greatest ~= greatest and NAN
    or value_at(q - CUMULATIVE_ROUNDING) / 2 + value_at(q + CUMULATIVE_ROUNDING) / 2
end

---Puts equal values in groups, which ascend. Some groups are empty.
---@param values lumet.Tensor One axis, with no NaN.
---@param weights lumet.Tensor
---@return lumet.Tensor group That of each value.
---@return lumet.Tensor tied The weight of each group.
---@return lumet.Tensor below The weight of the groups before each.
function regression.ties(values, weights)
  local group = (values:rank() - 1):floor():astype("int64")
  local tied = weights:segment_sum(group, #values)
  return group, tied, tied:cumsum() - tied
end

return regression
