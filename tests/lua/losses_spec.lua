-- The stock losses at awkward points and on bad input. tests/cases has their ordinary values.
local cases = require("tests.lua.cases")
local lumet = require("lumet")
local support = require("tests.lua.support")

local INF, NAN, LOG2 = math.huge, 0 / 0, math.log(2)

local function derive(name, y_true, y_pred, extra, hessian)
  return lumet.new(name):derive(y_true, y_pred, nil, extra, { hessian = hessian })
end

-- `expected` is the loss, then if wanted its gradient and Hessian.
local function assert_derives(expected, name, y_true, y_pred, extra)
  for dtype, tolerance in pairs({ float64 = 1e-12, float32 = 1e-6 }) do
    local found
    local warnings = support.warnings(function()
      found = derive(name, y_true, lumet.tensor(y_pred, dtype), extra, expected[3] ~= nil)
    end)
    assert.are.same({}, warnings)
    local parts = { found.loss, expected[2] and found.gradient, expected[3] and found.hessian }
    support.assert_close(expected, parts, tolerance, name .. " in " .. dtype)
  end
end

local function assert_refuses(text, name, y_true, y_pred, extra)
  support.assert_fails(function()
    lumet.new(name):update(y_true, y_pred, nil, extra)
  end, text)
end

describe("a stock loss", function()
  it("has its curvature where the prediction equals the label", function()
    assert_derives({ 0, { 0 }, { 1 } }, "huber", { 3 }, { 3 })
    assert_derives({ 0, { 0 }, { 1 } }, "log_cosh", { 3 }, { 3 })
    assert_derives({ 0, { 0 }, { 0.5 } }, "tweedie_deviance(power=1)", { 4 }, { 4 })
    assert_derives({ 0, { 0 }, { 0.25 } }, "tweedie_deviance(power=1.5)", { 4 }, { 4 })
    assert_derives({ 0, { { 0, 0 } }, { { 0, 0.25 } } }, "cosine_loss", { { 1, 0 } }, { { 2, 0 } })
  end)

  it("takes the midpoint at a kink", function()
    assert_derives({ 0, { -0.25 }, { 0 } }, "pinball(alpha=0.75)", { 3 }, { 3 })
    assert_derives({ 0, { -0.5 }, { 0 } }, "hinge", { 1 }, { 1 })
    assert_derives({ 0, { 0 }, { 1 } }, "squared_hinge", { 1 }, { 1 })
    assert_derives({ 2, { 2 } }, "huber(delta=2)", { 1 }, { 3 })
  end)

  it("is smooth through a logit of 0, where a booster starts", function()
    local expected = { LOG2, { -0.25, 0.25 }, { 0.125, 0.125 } }
    assert_derives(expected, "binary_cross_entropy(from_logits=true)", { 1, 0 }, { 0, 0 })
    assert_derives(expected, "soft_margin", { 1, -1 }, { 0, 0 })
    assert_derives(
      expected,
      "binary_focal(from_logits=true, gamma=0, balanced=false)",
      { 1, 0 },
      { 0, 0 }
    )
    expected = { LOG2 / 4, { -(1 + 2 * LOG2) / 8 }, { (5 + 2 * LOG2) / 16 } }
    assert_derives(expected, "binary_focal(from_logits=true, balanced=false)", { 1 }, { 0 })
  end)

  it("takes huge and infinite logits", function()
    local binary = "binary_cross_entropy(from_logits=true)"
    assert_derives({ 2 ^ 100, { 1 }, { 0 } }, binary, { 0 }, { 2 ^ 100 })
    assert_derives({ 0, { 0, 0 }, { 0, 0 } }, binary, { 1, 0 }, { INF, -INF })
    assert_derives({ 2 ^ 100 - LOG2, { -1 }, { 0 } }, "log_cosh", { 0 }, { -2 ^ 100 })
    for _, labels in ipairs({ { 0 }, { { 1, 0, 0 } } }) do
      local expected = { LOG2, { { -0.5, 0.5, 0 } }, { { 0.25, 0.25, 0 } } }
      for _, name in ipairs({ "cross_entropy", "kl_divergence" }) do
        assert_derives(expected, name .. "(from_logits=true)", labels, { { 1e4, 1e4, -INF } })
      end
      expected = { 2e4, { { -1, 1, 0 } }, { { 0, 0, 0 } } }
      assert_derives(expected, "cross_entropy(from_logits=true)", labels, { { -1e4, 1e4, 0 } })
    end
  end)

  it("stays finite as a focal loss saturates, even with gamma below 1", function()
    for _, gamma in ipairs({ 0, 0.1, 0.5, 1, 2 }) do
      local options = ("(from_logits=true, alpha=1, gamma=%s)"):format(gamma)
      for _, logit in ipairs({ 40, 60, 86, 95, 103, 400, 720, 744, 1e4 }) do
        assert_derives({ 0, { 0 }, { 0 } }, "binary_focal" .. options, { 1 }, { logit })
        assert_derives({ logit, { -1 }, { 0 } }, "binary_focal" .. options, { 1 }, { -logit })
        local flat = { 0, { { 0, 0 } }, { { 0, 0 } } }
        assert_derives(flat, "categorical_focal" .. options, { 0 }, { { logit, 0 } })
        assert_derives(flat, "categorical_focal" .. options, { { 1, 0 } }, { { logit, 0 } })
      end
    end
  end)

  it("keeps the digits of a tiny loss in float32", function()
    local function single(value)
      return lumet.tensor({ value }, "float32")
    end
    local found = derive("binary_cross_entropy(from_logits=true)", single(1), single(30))
    support.assert_close(
      { 1, -1 },
      { found.loss * math.exp(30), found.gradient[0] * math.exp(30) },
      1e-6
    )
    support.assert_close(
      1,
      derive("binary_cross_entropy", single(0), single(2 ^ -40)).loss * 2 ^ 40,
      1e-6
    )
    support.assert_close(1, derive("log_cosh", single(0), single(2 ^ -20)).loss * 2 ^ 41, 1e-6)
  end)

  it("takes probabilities of exactly 0 and 1", function()
    local right = { 0, { 0.5, -0.5 }, { 0.5, 0.5 } }
    assert_derives(right, "binary_cross_entropy", { 0, 1 }, { 0, 1 })
    assert_derives(right, "binary_cross_entropy(log_floor=-1e999)", { 0, 1 }, { 0, 1 })
    assert_derives({ 100, { 0, 0 }, { 0, 0 } }, "binary_cross_entropy", { 1, 0 }, { 0, 1 })
    assert_derives({ 0, { 0, 0 }, { 0, 0 } }, "binary_focal", { 0, 1 }, { 0, 1 })
    assert_derives({ 0, { 0, 0 } }, "binary_focal(gamma=0.5)", { 0, 1 }, { 0, 1 })
    for _, labels in ipairs({ { 0 }, { { 1, 0 } } }) do
      assert_derives({ 0, { { -1, 0 } }, { { 1, 0 } } }, "cross_entropy", labels, { { 1, 0 } })
      assert_derives({ 0, { { -1, 0 } }, { { 1, 0 } } }, "kl_divergence", labels, { { 1, 0 } })
      assert_derives({ 7, { { 0, 0 } } }, "cross_entropy(log_floor=-7)", labels, { { 0, 1 } })
      assert_derives({ 2, { { 0, 0 } } }, "generalized_cross_entropy", labels, { { 0, 1 } })
    end
    assert_derives({ 0, { 1 }, { 0 } }, "poisson", { 0 }, { 0 })
  end)

  it("gives a gradient for silence, empty masks and vectors of zeros", function()
    local zeros = { { 0, 0 } }
    assert_derives({ 1, { { -0.6, -0.8 } } }, "cosine_loss", { { 3, 4 } }, zeros)
    assert_derives({ 0, { { 1, 1 } } }, "dice_loss", zeros, zeros)
    assert_derives({ 0, zeros }, "tversky_loss(smooth=0)", zeros, zeros)
    assert_derives({ 0, zeros }, "si_sdr_loss", { { 1, 2 } }, zeros)
    assert_derives({ 0, zeros }, "info_nce", zeros, zeros)
    local extra = { negative = { { 0, 0.5 } } }
    for _, p in ipairs({ "1", "2", "3", "1e999" }) do
      assert_derives({ 0.5, { { 0, 1 } } }, ("triplet_margin(p=%s)"):format(p), zeros, zeros, extra)
    end
  end)

  it("gives 0 for a batch with nothing to learn from", function()
    assert_derives({ 0, { 0, 0 }, { 0, 0 } }, "cox", { 1, 2 }, { 3, 4 }, { event = { 0, 0 } })
    local flat = { 0, { { 0, 0 }, { 0, 0 } } }
    assert_derives(flat, "circle", { 0, 1 }, { { 1, 2 }, { 3, 4 } })
    local masked = { { -INF, -INF }, { NAN, 0 } }
    for _, options in ipairs({ "", ", label_smoothing=0.1", ", class_weight={1, 2}" }) do
      local name = ("cross_entropy(from_logits=true, ignore_index=9%s)"):format(options)
      assert_derives(flat, name, { 9, 9 }, masked)
    end
  end)

  it("differentiates with respect to an extra input", function()
    local extra, settings = { variance = { 4 } }, { inputs = { "variance" } }
    local found = lumet.new("gaussian_nll"):derive({ 0 }, { 4 }, nil, extra, settings)
    support.assert_close({ (1 / 4 - 16 / 4 ^ 2) / 2 }, found.gradients.variance)
  end)

  it("ignores a row of NaN that has weight 0, in every generated case", function()
    local tried = 0
    for _, case in ipairs(cases.all()) do
      if case.gradient and case.inputs.sample_weight and case.folder:find("generated$") then
        local inputs, gradient = cases.inputs(case), lumet.tensor(case.gradient)
        for name, input in pairs(inputs) do
          local row = input:slice(0, 0, 1) * (name == "sample_weight" and 0 or NAN)
          inputs[name] = lumet.concat({ row, input })
        end
        local expected = { case.expect, lumet.concat({ 0 * gradient:slice(0, 0, 1), gradient }) }
        local found = { cases.runner(case):value_and_grad(cases.batch(inputs)) }
        support.assert_close(expected, found, case.tolerance, case.id)
        tried = tried + 1
      end
    end
    assert.is_true(tried > 50)
  end)

  it("never turns a NaN that counts into a number, in any generated case", function()
    for _, case in ipairs(cases.all()) do
      local is_plain = case.gradient and not case.inputs.sample_weight
      for name in pairs(is_plain and case.folder:find("generated$") and case.inputs or {}) do
        local inputs, runner = cases.inputs(case), cases.runner(case)
        inputs[name] = lumet.concat({ inputs[name]:slice(0, 0, 1) * NAN, inputs[name]:slice(0, 1) })
        support.warnings(function()
          local result = pcall(runner.update, runner, cases.batch(inputs)) and runner:result()
            or NAN
          assert.is_true(result ~= result, ("%s with NaN in %s"):format(case.id, name))
        end)
      end
    end
  end)
end)

describe("ctc", function()
  local uniform = lumet.zeros({ 1, 2, 2 })

  it("costs infinity where the frames are too few, and 0 if told to", function()
    local loss = lumet.new("ctc")
    support.warnings(function()
      loss:update({ { 1, 1 } }, uniform)
    end)
    assert.are.equal(INF, loss:result())
    assert_derives({ 0, uniform, uniform }, "ctc(zero_infinity=true)", { { 1, 1 } }, uniform)
  end)

  it("does not look at frames past a sequence's length", function()
    local expected = { LOG2, { { { 0.5, -0.5 }, { 0, 0 } } }, { { { 0.25, 0.25 }, { 0, 0 } } } }
    assert_derives(expected, "ctc", { { 1 } }, { { { 0, 0 }, { NAN, -INF } } }, { lengths = { 1 } })
  end)

  it("takes a batch with no labels at all, and a blank counted from the end", function()
    assert_derives({ 2 * LOG2 }, "ctc", lumet.zeros({ 1, 0 }), uniform)
    assert_derives({ -math.log(3 / 4) }, "ctc(blank=-1)", { { 0 } }, uniform)
  end)

  it("refuses labels that are not a padded sequence", function()
    assert_refuses("set pad to it", "ctc", { { 1, 0 } }, uniform)
    assert_refuses("padding goes at the end", "ctc", { { -1, 1 } }, uniform)
    assert_refuses("from 0 to 1", "ctc", { { 2 } }, uniform)
    assert_refuses("option blank", "ctc(blank=2)", { { 1 } }, uniform)
    assert_refuses("lengths is 3", "ctc", { { 1 } }, uniform, { lengths = { 3 } })
    assert_refuses("(sequences, frames, classes)", "ctc", { { 1 } }, { { 0, 0 } })
  end)
end)

describe("bad input to a stock loss", function()
  local halves = { { 0.5, 0.5 } }

  it("names from_logits where y_pred is not a probability", function()
    for _, name in ipairs({ "binary_cross_entropy", "binary_focal", "dice_loss", "tversky_loss" }) do
      assert_refuses("from_logits=true", name, { { 1, 0 } }, { { 0.5, 1.5 } })
    end
    for _, name in ipairs({
      "cross_entropy",
      "categorical_focal",
      "generalized_cross_entropy",
      "kl_divergence",
      "cross_entropy(log_input=true)",
    }) do
      assert_refuses("from_logits=true", name, { 0 }, { { -0.5, 1.5 } })
      assert_refuses("from_logits=true", name, { 0 }, { { 0.9, 0.8 } })
    end
    assert_refuses("log_input=true", "poisson", { 1 }, { -1 })
    assert_refuses("log_input=true", "tweedie_deviance(power=1.5)", { 1 }, { 0 })
  end)

  it("names the label and its row", function()
    assert_refuses("y_true is 2 in row 1", "binary_cross_entropy", { 0, 2 }, { 0.5, 0.5 })
    assert_refuses("y_true is 2 in row 1", "hinge", { 0, 2 }, { 0.5, 0.5 })
    assert_refuses("y_true is -1 in row 1", "poisson", { 0, -1 }, { 1, 1 })
    assert_refuses("y_true is 0 in row 0", "tweedie_deviance(power=2)", { 0 }, { 1 })
    assert_refuses("set ignore_index", "cross_entropy", { -100 }, halves)
    assert_refuses("y_true is 0.5", "cross_entropy", { 0.5 }, halves)
    assert_refuses("y_true is -1", "cross_entropy", { { 2, -1 } }, halves)
    assert_refuses("add up to 2", "cross_entropy", { { 1, 1 } }, halves)
    assert_refuses("one-hot", "categorical_hinge", halves, halves)
    assert_refuses("set pad", "multilabel_margin", { { 1, -1 } }, halves)
    assert_refuses("event is 2", "cox", { 1 }, { 1 }, { event = { 2 } })
    assert_refuses("variance is -1", "gaussian_nll", { 1 }, { 1 }, { variance = { -1 } })
  end)

  it("is left out under ignore_index", function()
    for _, name in ipairs({
      "hinge",
      "squared_hinge",
      "categorical_hinge",
      "multi_margin",
      "kl_divergence",
    }) do
      local loss, gradient = lumet.new(name):value_and_grad({ 1 }, halves)
      local ignoring = lumet.new(name .. "(ignore_index=9)")
      local found = { ignoring:value_and_grad({ 1, 9 }, { halves[1], { NAN, 7 } }) }
      support.assert_close({ loss, { gradient[0], { 0, 0 } } }, found)
    end
  end)

  it("names the shape that is needed", function()
    assert_refuses("binary_cross_entropy", "cross_entropy", { 1 }, { 0.5 })
    assert_refuses("must be the same", "huber", { { 1, 2 } }, { 1 })
    assert_refuses("must be the same", "pinball", { 1 }, halves)
    assert_refuses("lists 3 values", "pinball(alpha={0.1, 0.5, 0.9})", { 1, 2, 3 }, { 1, 2, 3 })
    assert_refuses("lists 3 values", "cross_entropy(class_weight={1, 2, 3})", { 1 }, halves)
    assert_refuses("must be a vector", "cosine_loss", { 1, 2 }, { 1, 2 })
    assert_refuses("(samples, features)", "info_nce", { 1, 2 }, { 1, 2 })
    assert_refuses("per_class needs", "dice_loss(per_class=true)", { 1, 0 }, { 1, 0 })
    assert_refuses("other has shape (1)", "margin_ranking", { { 1, 1 } }, halves, { other = { 1 } })
  end)

  it("names a missing input", function()
    assert_refuses("input 'event'", "cox", { 1 }, { 1 })
    assert_refuses("input 'negative'", "triplet_margin", halves, halves)
    for _, name in ipairs({ "cross_entropy", "hinge", "pinball", "ctc", "circle", "dice_loss" }) do
      assert_refuses("both y_true and y_pred", name, nil, halves)
    end
  end)

  it("names a wrong option before any data", function()
    for name, text in pairs({
      ["huber(delta=0)"] = "delta must be a number above 0, not 0",
      ["huber(delta={1, 2})"] = "delta must be a number above 0",
      ["pinball(alpha={0.5, 2})"] = "alpha must be a number from 0 to 1",
      ["tweedie_deviance(power=0.5)"] = "0 or less, or 1 or more",
      ["cross_entropy(class_weight=balanced)"] = "class_weight must be a list",
      ["cross_entropy(class_weight=2)"] = "class_weight must be a list",
      ["cross_entropy(label_smoothing=-0.1)"] = "label_smoothing",
      ["cross_entropy(ignore_index=0.5)"] = "ignore_index must be a whole number",
      ["cross_entropy(from_logits=true, log_input=true)"] = "not both",
      ["triplet_margin(distance=l2)"] = "norm, cosine",
      ["dice_loss(smooth=-1)"] = "smooth",
      ["info_nce(temperature=0)"] = "temperature",
      ["hinge(axis=0.5)"] = "axis must be a whole number",
    }) do
      support.assert_fails(function()
        lumet.new(name)
      end, text)
    end
  end)
end)
