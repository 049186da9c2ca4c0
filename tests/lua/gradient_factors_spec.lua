-- Constants and minus signs are kept aside while a gradient is derived. Random piecewise polynomials
-- are checked against the same formulas in plain Lua, whose numbers carry two derivatives.
local lumet = require("lumet")
local support = require("tests.lua.support")

local assert_close = support.assert_close
local CONSTANTS = { -2, -1, -0.5, 0, 0.25, 0.75, 1, 3 }

local function blend(a, of_a, b, of_b)
  return { a[1] * of_a + b[1] * of_b, a[2] * of_a + b[2] * of_b, a[3] * of_a + b[3] * of_b }
end

local function product(a, b)
  return { a[1] * b[1], a[2] * b[1] + a[1] * b[2], a[3] * b[1] + 2 * a[2] * b[2] + a[1] * b[3] }
end

-- `a` where `lead` is positive, `b` where it is negative, and their midpoint at 0.
local function choice(lead, a, b)
  local share = lead > 0 and 1 or lead < 0 and 0 or 0.5
  return blend(a, share, b, 1 - share)
end

local function limited(a, bound)
  return choice(bound - math.abs(a[1]), a, { a[1] < 0 and -bound or bound, 0, 0 })
end

-- Each step in Lua on tensors a and b and a number k, then on plain numbers.
-- stylua: ignore
local STEPS = {
  ["a + b"] = function(a, b) return blend(a, 1, b, 1) end,
  ["a - b"] = function(a, b) return blend(a, 1, b, -1) end,
  ["-a"] = function(a) return blend(a, -1, a, 0) end,
  ["k * a"] = function(a, _, k) return blend(a, k, a, 0) end,
  ["k - a"] = function(a, _, k) return blend({ k, 0, 0 }, 1, a, -1) end,
  ["a * b"] = product,
  ["a ^ 2"] = function(a) return product(a, a) end,
  ["a:maximum(b)"] = function(a, b) return choice(a[1] - b[1], a, b) end,
  ["a:relu()"] = function(a) return choice(a[1], a, { 0, 0, 0 }) end,
  ["a:clip(-0.5, 0.5)"] = function(a) return limited(a, 0.5) end,
  ["a:lt(k):where(a, b)"] = function(a, b, k) return a[1] < k and a or b end,
  ["a:flip(0):flip(0)"] = function(a) return a end,
}
local STEP_NAMES, ON_TENSORS = {}, {}
for name in pairs(STEPS) do
  STEP_NAMES[#STEP_NAMES + 1] = name
  ON_TENSORS[name] = assert(load("local a, b, k = ... return " .. name))
end
table.sort(STEP_NAMES)

local function random_formula()
  local formula = {}
  for known = 2, 1 + math.random(6) do
    local name, k = STEP_NAMES[math.random(#STEP_NAMES)], CONSTANTS[math.random(#CONSTANTS)]
    formula[#formula + 1] = { name = name, a = known, b = math.random(known), k = k }
  end
  return formula
end

local function evaluate(formula, steps, y_true, y_pred)
  local values = { y_true, y_pred }
  for _, step in ipairs(formula) do
    values[#values + 1] = steps[step.name](values[step.a], values[step.b], step.k)
  end
  return values[#values]
end

local function halves(count)
  local values = {}
  for i = 1, count do
    values[i] = math.random(-3, 3) / 2 -- so that ties are common, and exact
  end
  return values
end

local function derive(update, y_true, y_pred, weight, settings)
  return lumet.new(lumet.loss(update)):derive(y_true, y_pred, weight, nil, settings)
end

local function check_formula(rows, is_weighted)
  local formula, y_true, y_pred = random_formula(), halves(rows), halves(rows)
  local weight, total_weight, gradient, hessian = {}, 0, {}, {}
  for i = 1, rows do
    weight[i] = is_weighted and math.random(3) or 1
    total_weight = total_weight + weight[i]
  end
  for i = 1, rows do
    local value = evaluate(formula, STEPS, { y_true[i], 0, 0 }, { y_pred[i], 1, 0 })
    gradient[i], hessian[i] = value[2] * weight[i], value[3] * weight[i]
  end
  for _, is_twice in ipairs({ false, true }) do
    local found = derive(function(y, p)
      return evaluate(formula, ON_TENSORS, y, p)
    end, y_true, y_pred, is_weighted and weight or nil, { hessian = is_twice })
    assert_close(gradient, found.gradient * total_weight)
    assert_close(is_twice and hessian or {}, is_twice and found.hessian * total_weight or {})
  end
end

describe("a gradient with constant factors", function()
  it("is that of plain arithmetic, and so is its Hessian", function()
    math.randomseed(7)
    for trial = 1, 600 do
      check_formula(trial % 30 < 2 and 4500 or math.random(9), trial % 2 == 0)
    end
  end)

  it("takes a small factor before a division that would overflow without it", function()
    local found = derive(function(_, p)
      return 2 ^ -20 * p:log()
    end, nil, lumet.tensor({ 2 ^ -140, 1 }, "float32"))
    assert.are.same({ 2 ^ 119, 2 ^ -21 }, found.gradient:totable())
  end)

  it("takes it before narrowing to float32", function()
    local found = derive(function(y, p)
      return 2 ^ -90 * (y * p)
    end, { 2 ^ 200, 1 }, lumet.tensor({ 1, 1 }, "float32"))
    assert.are.same({ 2 ^ 109, 2 ^ -91 }, found.gradient:totable())
  end)

  it("keeps a tiny term beside one with a huge factor", function()
    local y_true = lumet.tensor({ 2 ^ -70, 2 }, "float32")
    local found = derive(function(y, p)
      return 2 ^ 60 * (y:gt(1):astype("float32") * p) + 2 ^ -30 * (y * p)
    end, y_true, y_true, nil, { sum = true })
    assert.are.same({ 2 ^ -100, 2 ^ 60 }, found.gradient:totable())
  end)

  it("neither underflows nor overflows in a long loop whose slope is 1", function()
    local y_true = lumet.tensor({ 3 * 2 ^ -120, 3 * 2 ^ 120 }, "float32")
    local steps = { "2 * x:relu() - x", "0.5 * (x + x:relu())", "x + 1024 * (x - 5):relu()" }
    for _, text in ipairs(steps) do
      local step = assert(load("local x = ... return " .. text))
      local found = derive(function(y, x)
        for _ = 1, 99 do
          x = step(x)
        end
        return x * y
      end, y_true, lumet.tensor({ 1, 1 }, "float32"), nil, { sum = true })
      assert.are.same(y_true:totable(), found.gradient:totable())
    end
  end)

  it("adds terms whose factors are not a power of two apart without rounding", function()
    local y_true = lumet.arange(1000):astype("float32")
    local found = derive(function(y, p)
      return 3 * (y * p) + (y + 1) * p
    end, y_true, y_true, nil, { sum = true })
    assert.are.same((4 * y_true + 1):totable(), found.gradient:totable())
  end)
end)
