---The laws of a loss's derivatives.
local core = require("lumet.core")

local ops = core.methods

local MOST_ELEMENTS = 48

---How a derivative is compared with finite differences of what it is the derivative of.
---@class lumet.Differencing
---@field step number Relative.
---@field tolerance number
---@field rounding number The relative error of `value_at`.
---@field value_at fun(subject: lumet.Subject, rows: lumet.Rows, position: integer): number

---@param subject lumet.Subject
---@param rows lumet.Rows
---@param wants_hessian boolean?
---@return lumet.Derivatives
local function derive(subject, rows, wants_hessian)
  local settings = { hessian = wants_hessian }
  return subject.new():derive(rows.y_true, rows.y_pred, rows.weight, rows.extra, settings)
end

---@type lumet.Differencing
local OF_LOSS = {
  step = 1e-6,
  tolerance = 1e-4,
  rounding = 1e-13,
  value_at = function(subject, rows) -- with no gradient asked for
    local values, _, mask = subject.new():forward(rows.y_true, rows.y_pred, rows.weight, rows.extra)
    local mean = core.accumulator("Mean")
    mean:add(values, values:ndim() > 0 and rows.weight or nil, mask)
    return mean:value()
  end,
}

---@type lumet.Differencing
local OF_GRADIENT = {
  step = 1e-3,
  tolerance = 1e-3,
  rounding = 1e-10,
  value_at = function(subject, rows, position)
    return derive(subject, rows).gradient:flatten()[position]
  end,
}

---At a kink, anything between the slopes on its two sides is right.
---@param how lumet.Differencing
---@param subject lumet.Subject
---@param rows lumet.Rows
---@param position integer
---@param centre number
---@return number? middle
---@return number? slack How far from that a derivative may be.
local function slope_at(how, subject, rows, position, centre)
  local point = rows.y_pred --[[@as lumet.Tensor]]
  local chosen = core.iota(point:size(), 0):eq(position):reshape({ point:shape() })
  local step = how.step * math.max(math.abs(point:flatten()[position]), 0.01)
  local function slope(move)
    local moved = rows:with({ y_pred = ops.where(chosen, point + move, point) })
    local ok, value = pcall(how.value_at, subject, moved, position)
    return ok and (value - centre) / move or 0 / 0
  end
  local up, down = slope(step), slope(-step)
  if (up + down) * 0 == 0 then
    local error_of_each = how.tolerance * math.max(math.abs(up), math.abs(down))
      + how.rounding * (math.abs(centre) + 1) / step
    return (up + down) / 2, math.abs(up - down) / 2 + error_of_each
  end
end

---@param x lumet.Tensor
---@return integer[]
local function some_positions(x)
  return core.random(x:size(), 3):argsort():slice(0, 0, MOST_ELEMENTS):sort():totable()
end

---@param rows lumet.Rows
---@return lumet.Rows
local function in_float64(rows)
  return rows:with({ y_pred = rows.y_pred:astype("float64") })
end

---@param subject lumet.Subject
---@param rows lumet.Rows
---@return string?
local function if_no_gradient(subject, rows)
  if not subject.definition.is_loss then
    return "it is a metric, not a loss"
  end
  return not (getmetatable(rows.y_pred) == "lumet.Tensor" and rows.y_pred:dtype():find("float"))
      and "y_pred does not hold floats"
    or nil
end

local slopes = {}

---@type lumet.Law
slopes.gradient = {
  name = "gradient",
  claim = "the gradient agrees with finite differences",
  fix = 'what is read as plain numbers, or detached, is left out of the gradient: use tensor operations, or gradient = "numeric". If that is meant, set skip_laws = { "gradient" }',
  weighted = true,
  excuse = if_no_gradient,
  test = function(subject, rows)
    rows = in_float64(rows)
    local loss = OF_LOSS.value_at(subject, rows, 0)
    local ok, found = pcall(derive, subject, rows)
    if not ok then
      return { "the loss", loss, "its gradient", found, raised = true }
    end
    local by_hand = type(subject.definition.fields.gradient) == "function"
    for _, position in ipairs(some_positions(found.gradient)) do
      local slope, slack = slope_at(OF_LOSS, subject, rows, position, loss)
      local given = found.gradient:flatten()[position]
      local agrees = not slope or math.abs(given - slope) <= slack
      if not agrees then
        return {
          ("the slope in element %d of y_pred"):format(position),
          slope,
          "the gradient there",
          given,
          fix = by_hand
              and "the gradient hook must return each sample's derivative, before weights and before the mean"
            or nil,
        }
      end
    end
  end,
}

---@type lumet.Law
slopes.flat = {
  name = "flat",
  claim = "the gradient is not zero everywhere",
  fix = "comparisons, round, argmax and rank are steps, from which a model learns nothing: put something smooth in their place, such as sigmoid or softmax, or make the script a metric",
  whole = true,
  excuse = if_no_gradient,
  test = function(subject, rows)
    local y_pred = in_float64(rows).y_pred --[[@as lumet.Tensor]]
    if derive(subject, rows).gradient:any() == 1 then
      return nil
    end
    -- A hinge is rightly flat where the predictions are good, so spoil them in several ways.
    local noise = core.random({ y_pred:shape() }, 7)
    for _, other in ipairs({
      y_pred:flip(0),
      y_pred:flip(),
      -y_pred,
      noise,
      noise - 0.5,
      20 * noise - 10,
      2e3 * noise - 1e3,
    }) do
      local ok, found = pcall(derive, subject, rows:with({ y_pred = other }))
      if ok and found.gradient:any() == 1 then
        return nil
      end
    end
    return { "the gradient in every element, for these predictions and for others", 0 }
  end,
}

---@type lumet.Law
slopes.hessian = {
  name = "hessian",
  claim = "the hessian agrees with the gradient's finite differences",
  fix = 'the hessian hook must return each sample\'s second derivative, before weights and before the mean; with no hook, lumet works it out. If it is meant as a stand-in, set skip_laws = { "hessian" }',
  weighted = true,
  excuse = function(subject, rows)
    local hessian = subject.definition.fields.hessian
    return if_no_gradient(subject, rows)
      or hessian == nil and "there is no hessian hook"
      or type(hessian) == "number" and hessian > 0 and "a constant is a stand-in"
      or nil
  end,
  test = function(subject, rows)
    rows = in_float64(rows)
    local gradient = derive(subject, rows).gradient:flatten()
    local ok, found = pcall(derive, subject, rows, true)
    if not ok then
      return { "the gradient", gradient, "the hessian", found, raised = true }
    end
    for _, position in ipairs(some_positions(gradient)) do
      local slope, slack = slope_at(OF_GRADIENT, subject, rows, position, gradient[position])
      local given = found.hessian:flatten()[position]
      -- Where a loss is straight, boosters need something positive in place of the 0.
      local agrees = not slope
        or math.abs(given - slope) <= slack
        or math.abs(slope) <= slack and given > 0
      if not agrees then
        local where = ("the gradient's slope in element %d of y_pred"):format(position)
        return { where, slope, "the hessian there", given }
      end
    end
  end,
}

return slopes
