-- Results do not depend on the scale of the weights or the values, while the answer fits. Scaling
-- by a power of two is exact, so each reference case says what the scaled one must give.
local cases = require("tests.lua.cases")
local lumet = require("lumet")
local support = require("tests.lua.support")

local function set_of(names)
  local set = {}
  for name in names:gmatch("%S+") do
    set[name] = true
  end
  return set
end

-- For these a weight is a number of samples, and more samples give another result. They must settle
-- as the weights grow.
local COUNTING =
  set_of([[adjusted_rand rand fowlkes_mallows silhouette davies_bouldin frechet_distance
  cramers_v tschuprows_t dunn]])
-- Their smoothing counts for less as the weights pass 1.
local SMOOTHED = set_of("bleu")
-- And these grow without bound, or refuse such weights.
local UNBOUNDED = set_of(
  "adjusted_mutual_info silhouette_samples pair_confusion_matrix calinski_harabasz info_nce cox circle minkowski"
    .. " coco_map"
)

-- The power of the inputs' scale with which each result grows.
local DEGREES = { mse = 2, frechet_distance = 2 }
for name in
  pairs(set_of("mae rmse max_error mean sum median_absolute_error pinball minkowski crps"))
do
  DEGREES[name] = 1
end
for name in
  pairs(set_of([[r2 explained_variance d2_pinball d2_tweedie pearson spearman kendall
  concordance_correlation cosine_similarity cosine_loss smape wmape snr si_sdr psnr ssim ms_ssim info_nce
  nrmse relative_squared_error procrustes_disparity sdr spectral_angle ergas psnrb]]))
do
  DEGREES[name] = 0
end
local OF_FEATURES = set_of("silhouette silhouette_samples davies_bouldin calinski_harabasz dunn")

local function result_of(case, inputs, options)
  local parts, rows = {}, cases.rows(inputs)
  for i, ends in ipairs({ { 0, 1 }, { 1, 2 }, { 2, 3 }, { 3, rows } }) do
    parts[i] = i % 2 == 0 and parts[i - 1] or lumet.new(case.metric, options)
    if not parts[i].instances[1].definition.fields.batch_dependent then
      parts[i]:update(cases.batch(inputs, ends[1], ends[2]))
    elseif i == 1 then
      parts[i]:update(cases.batch(inputs))
    end
  end
  parts[1]:merge(parts[3])
  local loaded = parts[1]:blank()
  loaded:load_bytes(parts[1]:save_bytes())
  return support.plain(loaded:result())
end

local function with(inputs, changes)
  local changed = {}
  for _, source in ipairs({ inputs, changes }) do
    for name, input in pairs(source) do
      changed[name] = input
    end
  end
  return changed
end

-- Each number must be the expected one, times one of the factors.
local function assert_scaled(expected, found, factors, tolerance, what)
  if type(expected) == "table" then
    assert(type(found) == "table" and #found == #expected, what .. " has another shape")
    for key, item in pairs(expected) do
      assert_scaled(item, found[key], factors, tolerance, what)
    end
    return
  end
  for _, factor in ipairs(factors) do
    if pcall(support.assert_close, expected, found / factor, tolerance) then
      return
    end
  end
  error(("%s gives %s, where it gave %s"):format(what, found, expected), 0)
end

local function sweep_weights(case, inputs, stock)
  local weight = inputs.sample_weight or (4 * lumet.random(cases.rows(inputs), 1)):ceil()
  local function at(scale, dtype)
    return result_of(
      case,
      with(inputs, { sample_weight = (weight:astype("float64") * scale):astype(dtype) })
    )
  end
  local counts = COUNTING[stock] or case.metric:find("regressors")

  local base = counts and 2 ^ 70 or SMOOTHED[stock] and 2 ^ -20 or 1
  for dtype, exponents in pairs({
    float64 = { -1000, -270, 1000 },
    float32 = { -120, 120 },
  }) do
    local expected = at(base, dtype)
    for _, exponent in ipairs(exponents) do
      if exponent > 0 and not SMOOTHED[stock] or exponent < 0 and not counts then
        local what = ("%s with %s weights times 2^%d"):format(case.metric, dtype, exponent)
        local tolerance = dtype == "float32" and 1e-5 or 1e-9
        assert_scaled(expected, at(2 ^ exponent, dtype), { 1, 2 ^ exponent }, tolerance, what)
      end
    end
  end
end

local function sweep_values(case, inputs, stock)
  local degree, max_value = DEGREES[stock] or 0, lumet.new(case.metric).options.max_value
  local function at(scale, dtype)
    local changes = {}
    for _, name in ipairs({ "y_true", not OF_FEATURES[stock] and "y_pred" or nil }) do
      local given = inputs[name]
      changes[name] = given and (given:astype(dtype):astype("float64") * scale):astype(dtype)
    end
    return result_of(case, with(inputs, changes), { max_value = max_value and max_value * scale })
  end
  for dtype, exponents in pairs({
    float64 = { -980, -530, -490, 490, 980 },
    float32 = { -100, -70, 100 },
  }) do
    local expected = at(1, dtype)
    for _, exponent in ipairs(exponents) do
      if math.abs(exponent * degree) < 1000 then
        local what = ("%s with %s values times 2^%d"):format(case.metric, dtype, exponent)
        local tolerance = dtype == "float32" and 1e-4 or 1e-9
        assert_scaled(
          expected,
          at(2 ^ exponent, dtype),
          { 2 ^ (exponent * degree) },
          tolerance,
          what
        )
      end
    end
  end
end

-- For each stock metric and set of options, the case with most rows.
local largest, names = {}, {}
for _, case in ipairs(cases.all()) do
  local is_usable = case.metric and not case.error and not tostring(case.expect):find("^[NI-]%a")
  local inputs = is_usable and cases.inputs(case)
  local best = largest[case.metric]
  if inputs and cases.rows(inputs) > (best and cases.rows(best.inputs) or 1) then
    names[#names + 1] = not best and case.metric or nil
    largest[case.metric] = { case = case, inputs = inputs }
  end
end

describe("scale does not change", function()
  for _, name in ipairs(names) do
    local case, inputs, stock = largest[name].case, largest[name].inputs, name:match("^[%w_]+")
    it(name, function()
      support.warnings(function()
        local grows = name:find("normalization=l2") or name:find("strategy=quantile")
        if not (UNBOUNDED[stock] or grows) and not inputs.query then
          sweep_weights(case, inputs, stock)
        end
        if DEGREES[stock] or OF_FEATURES[stock] then
          sweep_values(case, inputs, stock)
        end
      end)
    end)
  end
end)
