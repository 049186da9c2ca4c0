-- Scores of images and sequences at awkward points and on bad input.
local lumet = require("lumet")
local support = require("tests.lua.support")

local function score(name, y_true, y_pred, weight)
  local runner, result = lumet.new(name), nil
  local warnings = support.warnings(function()
    runner:update(y_true, y_pred, weight)
    result = runner:result()
  end)
  return result, table.concat(warnings, "\n")
end

local function assert_undefined(reason, ...)
  local result, warnings = score(...)
  assert.is_true(result ~= result)
  assert.truthy(warnings:find(reason, 1, true), warnings)
end

local function assert_refuses(text, name, y_true, y_pred)
  support.assert_fails(function()
    lumet.new(name):update(y_true, y_pred or y_true)
  end, text)
end

describe("an image score", function()
  local images = lumet.random({ 2, 12, 12, 3 }, 1):astype("float32")

  it("is at its best, with a zero gradient, for equal images", function()
    assert.are.equal(math.huge, (score("psnr", images, images)))
    assert.are.equal(1, (score("ssim", images, images)))
    for _, name in ipairs({ "ssim_loss", "ms_ssim_loss(size=3, scale_weights={0.2, 0.3, 0.5})" }) do
      local found = { lumet.new(name):value_and_grad(images, images) }
      support.assert_close({ 0, 0 * images }, found, 0)
    end
  end)

  it("keeps its digits on flat, bright images in float32", function()
    local y, p = 250, 251
    local expected = (2 * y * p + 2.55 ^ 2) / (y ^ 2 + p ^ 2 + 2.55 ^ 2)
    local a, b = lumet.full({ 1, 12, 12 }, y, "uint8"), lumet.full({ 1, 12, 12 }, p, "uint8")
    support.assert_close(expected, score("ssim(max_value=255)", a, b), 1e-6)
  end)

  it("gives ms_ssim 0 and no NaN for a negative image", function()
    local loss = lumet.new("ms_ssim_loss(size=3, scale_weights={0.5, 0.5})")
    support.assert_close({ 1, 0 * images }, { loss:value_and_grad(images, 1 - images) })
  end)

  it("asks for max_value when given bytes", function()
    for _, name in ipairs({ "psnr", "ssim", "ssim_loss", "ms_ssim(scale_weights={1})" }) do
      assert_refuses("max_value=255", name, (images * 255):astype("uint8"))
    end
  end)

  it("names the option for a wrong layout or size", function()
    assert_refuses("the option `axis`", "ssim", images:moveaxis(-1, 1))
    assert_refuses("needs a first axis", "ssim", images[0])
    assert_refuses("add a first axis", "ssim", images[0]:take(0, -1))
    assert_refuses("add a first axis", "psnr", { 1, 0 })
    assert_refuses("axis 0 holds", "ssim(axis=0)", images)
    assert_refuses("176 pixels", "ms_ssim", images)
    assert_refuses("scale_weights must be a list", "ms_ssim(scale_weights={})", images)
    assert_refuses("gaussian, uniform", "ssim(window=box)", images)
    assert_refuses("max_value must be a number above 0", "psnr(max_value=0)", images)
  end)
end)

describe("frechet_distance", function()
  it("takes the two sets apart, in any numbers", function()
    local distance = lumet.new("frechet_distance")
    distance:update({ { -1 }, { 0 }, { 1 } }, nil)
    distance:update(nil, { { 1 }, { 1 }, { 4 }, { 7 }, { 7 } })
    support.assert_close(4 ^ 2 + (3 - 1) ^ 2, distance:result())
  end)

  it("finds no distance between equal sets, with few rows or features of unlike scale", function()
    local wide = lumet.random({ 5, 40 }, 1)
    local unlike = lumet.random({ 30, 3 }, 2) * lumet.tensor({ { 1e5, 1, 1 } })
    assert.is_true(score("frechet_distance", wide, wide) < 1e-12)
    assert.is_true(score("frechet_distance", unlike, unlike) < 1e-4)
    assert.are.equal(2, (score("frechet_distance", lumet.zeros({ 3, 2 }), lumet.ones({ 3, 2 }))))
  end)

  it("says why it is undefined", function()
    assert_undefined("more than one sample", "frechet_distance", { { 1, 2 } }, { { 1, 2 } })
    assert_undefined("more than one sample", "frechet_distance", { { 1 }, { 2 } }, nil)
    assert_undefined("NaN", "frechet_distance", { { 1 }, { 2 } }, { { 0 / 0 }, { 2 } })
  end)

  it("refuses sets with different features", function()
    local distance = lumet.new("frechet_distance")
    distance:update(lumet.eye(2), lumet.ones({ 2, 3 }))
    support.assert_fails(function()
      distance:result()
    end, "same number of features")
  end)
end)

describe("a sequence score", function()
  it("says why it is undefined", function()
    assert_undefined("silent", "snr", { { 0, 0 } }, { { 0, 0 } })
    assert_undefined("silent", "si_sdr", { { 0, 0 } }, { { 1, 2 } })
    assert_undefined("no tokens", "token_error_rate", { { -1, -1 } }, { { 1, 2 } })
    assert_undefined("no row has counted", "perplexity(ignore_index=0)", { 0 }, { { 0.5, 0.5 } })
  end)

  it("gives perplexity infinity for a token thought impossible", function()
    assert.are.equal(math.huge, (score("perplexity", { 0 }, { { 0, 1 } })))
  end)

  it("counts edits in sequences of one token, and skips bad rows that have no weight", function()
    assert.are.equal(0.5, (score("token_error_rate", { { 1 }, { 2 } }, { 1, 3 })))
    assert.are.equal(
      1,
      (score("token_error_rate", { { 1 }, { 0 / 0 } }, { { 2 }, { 0.5 } }, { 1, 0 }))
    )
  end)

  it("refuses what is not a batch of signals or of token ids", function()
    assert_refuses("must be a vector", "snr", { 1, 2, 3 })
    assert_refuses("set pad", "token_error_rate", { { 1, -100 } })
    assert_refuses("y_pred is 0.5", "token_error_rate", { { 1 } }, { { 0.5, 0.5 } })
    assert_refuses("argmax", "token_error_rate", { { 1 } }, lumet.ones({ 1, 2, 2 }))
    assert_refuses("from_logits=true", "perplexity", { 0 }, { { 2, -1 } })
  end)
end)
