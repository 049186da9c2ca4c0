-- What the reference cases cannot say of the scores of surfaces, groups, forecasts, images and sound:
-- refusals, undefined results, and inputs on which the references round or guess.
local lumet = require("lumet")
local scoring = require("tests.lua.scoring")
local support = require("tests.lua.support")

local assert_close, refused, undefined =
  support.assert_close, scoring.assert_refused, scoring.assert_undefined
local NAN, INF = 0 / 0, math.huge

local function assert_scores(expected, ...)
  assert_close(expected, (scoring.score(...)), 1e-9)
end

describe("a surface metric", function()
  local left, right = { { { 1, 0, 0, 0 } } }, { { { 0, 0, 0, 1 } } }

  it("takes a distance that equals the tolerance but for rounding", function()
    assert_scores(1, "surface_dice(tolerance=0.3, spacing=0.1)", left, right)
  end)

  it("refuses what is not a mask, unless its weight is 0", function()
    refused("only 0 and 1", "hausdorff", left, { { { 0, 0.7, 0, 0 } } })
    refused("only 0 and 1", "hausdorff", { { { 0, 2, 0, 0 } } }, right)
    assert_scores(
      3,
      "hausdorff",
      { left[1], left[1] },
      { right[1], { { NAN, 5, 0, 0 } } },
      { 1, 0 }
    )
  end)

  it("does not guess whether an axis of length 1 is a channel", function()
    refused("channel axis", "hausdorff", { left }, { right })
    assert_scores(6, "hausdorff(spacing={1, 1, 2})", { left }, { right })
  end)

  it("refuses wrong shapes, options and weights", function()
    refused("add a first axis", "hausdorff", left[1], right[1])
    refused("lists 3 sizes", "hausdorff(spacing={1, 1, 1})", left, right)
    refused("above 0", "surface_dice(spacing={1, 0})", left, right)
    refused("0 to 100", "hausdorff(percentile=101)", left, right)
    refused("one weight for each", "hausdorff", left, right, lumet.ones({ 1, 1, 4 }))
  end)

  it("has no value if every mask is empty", function()
    undefined("NaN", "average_surface_distance", lumet.zeros({ 2, 3, 3 }), lumet.zeros({ 2, 3, 3 }))
  end)
end)

describe("a score of each image's classes", function()
  local truth = { { 0, 0, 0, 1 }, { 0, 0, 0, 0 } }
  local guess = lumet.tensor({ { 0, 0, 1, 1 }, { 0, 0, 0, 2 } }, "int64")

  it("gives a class that an image lacks the weight of its smallest", function()
    local first, second = 2 * (2 / 9 + 1) / (5 / 9 + 3), 2 * 3 / (7 + 1)
    assert_scores((first + second) / 2, "generalized_dice", truth, guess)
  end)

  it("leaves out ignored pixels, and images with nothing to score", function()
    assert_scores(2 / 3, "dice(per_image=true, labels={1})", truth, guess)
    assert_scores(
      1,
      "mean_iou(per_image=true, ignore_index=-1)",
      { { 2, 2, -1 } },
      lumet.tensor({ { 2, 2, 0 } }, "int64")
    )
  end)

  it("scores the foreground of binary masks", function()
    assert_scores(
      2 / 3,
      "dice(per_image=true, task=binary)",
      { truth[1] },
      { { 0.1, 0.2, 0.9, 0.8 } }
    )
  end)

  it("refuses options and labels that it cannot follow", function()
    refused("macro", "dice(per_image=true, average=micro)", truth, guess)
    refused("y_true is -1", "generalized_dice", { { -1, 2 } }, lumet.tensor({ { 0, 2 } }, "int64"))
  end)
end)

describe("panoptic_quality", function()
  local image = { { { 0, 1 }, { 0, 1 }, { 7, 0 } } }

  it("keeps equal ids in different images apart", function()
    local truth, guess = { { { 0, 1 } }, { { 0, 1 } } }, { { { 0, 5 } }, { { 1, 5 } } }
    assert_scores({ pq = 1 / 3, sq = 1 / 2, rq = 1 / 3 }, "panoptic_quality", truth, guess)
  end)

  it("refuses unknown categories, and other faults", function()
    refused("category 7", "panoptic_quality(things={0})", image, image)
    refused("both", "panoptic_quality(things={0}, stuffs={0})", image, image)
    refused("(N, ..., 2)", "panoptic_quality", image[1], image[1])
    refused("whole numbers", "panoptic_quality", { { { 0.5, 1 } } }, { { { 0, 1 } } })
    refused("y_pred is nan", "panoptic_quality", { { { 0, 1 } } }, { { { NAN, 1 } } })
    undefined("no segment", "panoptic_quality(things={3}, allow_unknown=true)", image, image)
  end)
end)

describe("a fairness metric", function()
  local groups = { group = { "007", "007", "7", "7" } }

  it("takes groups and labels as text", function()
    local gap = { difference = 0.5, ratio = 0.5 }
    local truth, guess = { "no", "yes", "no", "yes" }, { "yes", "yes", "no", "yes" }
    assert_scores(gap, "demographic_parity", truth, guess, nil, groups)
    assert_scores(gap, "demographic_parity", nil, { 0.9, 0.8, 0.1, 0.7 }, nil, groups)
    truth, guess = { "hire", "drop", "hire", "drop" }, { "hire", "hire", "drop", "hire" }
    assert_scores(gap, "demographic_parity(pos_label=hire)", truth, guess, nil, groups)
    refused("pos_label", "demographic_parity", truth, guess, nil, groups)
  end)

  if rawget(math, "maxinteger") then -- LuaJIT has no such numbers
    it("keeps apart ids that float64 cannot", function()
      local ids = { group = lumet.tensor({ math.maxinteger, math.maxinteger - 1 }, "int64") }
      assert_scores({ difference = 1, ratio = 0 }, "demographic_parity", nil, { 0, 1 }, nil, ids)
    end)
  end

  it("names a group that lacks a label", function()
    local result, warning = scoring.score(
      "equalized_odds",
      { 0, 1, 1, 1 },
      { 0, 1, 1, 0 },
      nil,
      groups
    )
    assert_close({ difference = NAN, ratio = NAN }, result)
    assert.matches("'7' has no negative", warning)
    local gap = { difference = 0.5, ratio = 0.5 }
    assert_scores(gap, "equalized_odds(rates=tpr)", { 0, 1, 1, 1 }, { 0, 1, 1, 0 }, nil, groups)
  end)

  it("needs groups, and two classes or a named one", function()
    refused("'group' is needed", "equalized_odds", { 0, 1 }, { 0, 1 })
    refused("pos_label", "demographic_parity", { 1, 2, 1, 2 }, { 2, 2, 1, 2 }, nil, groups)
    local gap = { difference = 0.5, ratio = 0.5 }
    assert_scores(
      gap,
      "demographic_parity(pos_label=2)",
      { 1, 2, 1, 2 },
      { 2, 2, 1, 2 },
      nil,
      groups
    )
  end)
end)

describe("a score of forecasts or boxes", function()
  it("refuses inputs in the wrong layout", function()
    refused("low ends first", "interval_score", { 1 }, { { 2, 0 } })
    refused("two columns", "interval_score", { 1, 2 }, { 1, 2 })
    refused("one more axis", "crps", { { 1, 2 } }, { { 1, 2, 3 } })
    refused("not a width and height", "box_iou_loss", { { 5, 5, 2, 2 } }, { { 0, 0, 1, 1 } })
    refused("(N, 4)", "box_iou_loss", { 0, 0, 1, 1 }, { 0, 0, 1, 1 })
  end)

  it("does not take NaN for a miss", function()
    assert_scores(
      { score = NAN, coverage = NAN, width = 1 },
      "interval_score",
      { NAN },
      { { 0, 1 } }
    )
    assert_scores(
      { score = INF, coverage = 1, width = INF },
      "interval_score",
      { 5 },
      { { 0, INF } }
    )
    undefined("NaN", "crps", { 1 }, { { 0, NAN } })
    undefined("NaN", "box_iou_loss", { { 0, 0, 1, 1 } }, { { 0, 0, NAN, 1 } })
  end)

  it("gives tied members of an ensemble equal slopes", function()
    local _, gradient = lumet.new("crps"):value_and_grad({ { 0 } }, { { 1, 1 } })
    assert_close({ { 0.5, 0.5 } }, gradient)
  end)
end)

describe("an index of image quality", function()
  it("takes a flat window for flat, whatever the rounding", function()
    local flat = lumet.full({ 1, 12, 12 }, 200.1)
    assert_scores(0, "uqi", flat, flat * 1.1)
  end)

  it("keeps the digits of a small angle", function()
    local angle = scoring.score(
      "spectral_angle(axis=-1)",
      { { { { 1, 0 } } } },
      { { { { 1, 1e-9 } } } }
    )
    assert_close(1, angle / 1e-9)
  end)

  it("does not guess the channel axis, or turn NaN into a number", function()
    local images = lumet.random({ 1, 2, 41, 41 }, 1)
    local broken = lumet.where(images:eq(images[0][0][20][20]), NAN, images)
    for name in
      ("uqi spectral_angle ergas sliding_rmse rase spatial_correlation vif spectral_distortion"):gmatch(
        "%S+"
      )
    do
      refused("axis=1", name, images, images)
      undefined("NaN", name .. "(axis=1)", images, broken)
      undefined("NaN", name .. "(axis=1)", broken, images)
    end
    refused("41 pixels", "vif(axis=1)", images:slice(2, 1), images:slice(2, 1))
    refused("'pan' is needed", "qnr(axis=1)", images, images)
  end)
end)

describe("a score of separated sources", function()
  local sources = lumet.normal({ 2, 3, 40 }, 1)

  it("finds a perfect pairing, and shows a silent source", function()
    assert_scores(INF, "snr(permute=true)", sources, sources:flip(1))
    undefined(
      "silent",
      "si_sdr(permute=true)",
      sources * lumet.reshape({ 1, 0, 1 }, 1, 3, 1),
      sources + 1
    )
    undefined("silent", "sdr(filter_length=4)", 0 * sources, sources)
    refused("(N, sources, time)", "si_sdr(permute=true)", sources[0], sources[0])
  end)

  it("with one tap is scale-invariant", function()
    local noisy = sources + lumet.normal({ 2, 3, 40 }, 2)
    assert_scores(scoring.score("si_sdr", sources, noisy), "sdr(filter_length=1)", sources, noisy)
  end)
end)

describe("a score of association or distance", function()
  it("is undefined where there is nothing to compare", function()
    undefined("one category", "cramers_v", { 1, 1, 1 }, { 0, 1, 2 })
    undefined("bias_correction=false", "tschuprows_t", { 0, 1, 2 }, { 0, 1, 1 })
    undefined("one category", "fleiss_kappa", nil, { { 3, 0 }, { 3, 0 } })
    undefined("mean of y_true is 0", "nrmse", { -1, 1 }, { 0, 0 })
    undefined("does not vary", "relative_squared_error", { 1, 1 }, { 0, 0 })
    undefined("threshold", "critical_success_index", { 0, 0 }, { 0, 0 })
    undefined("NaN", "minkowski", { 1, 2 }, { NAN, 9 })
  end)

  it("refuses each rater's choices in place of counts, and weights that are no counts", function()
    refused("not each rater's choice", "fleiss_kappa", nil, { { 1, 1, 2 }, { 2, 2, 2 } })
    refused("whole numbers", "cramers_v", { 0, 1 }, { 0, 1 }, { 0.5, 1 })
    refused(
      "whole numbers",
      "calibration_curve(strategy=quantile)",
      { 0, 1 },
      { 0.2, 0.7 },
      { 0.5, 1 }
    )
  end)

  it("takes high powers without overflow", function()
    assert_scores(1e6 * 2 ^ (1 / 900), "minkowski(p=900)", { 0, 0, 3 }, { 1e6, -1e6, 3 })
    assert_scores(INF, "minkowski", { 0, 0 }, { INF, 1 })
  end)
end)

describe("normalize=false", function()
  it("gives a count in groups and resamples too", function()
    local rows = lumet.arange(600)
    local settings = { y_true = rows % 2, y_pred = lumet.zeros(600), by = rows:lt(200), ci = 0.9 }
    local found = lumet.evaluate("accuracy(normalize=false)", settings)
    assert_close({ 300, 200, 100 }, { found.all.value, found.by[0].value, found.by[1].value })
    assert.is_true(found.all.low > 260 and found.all.low < 300 and found.all.high < 340)
  end)
end)
