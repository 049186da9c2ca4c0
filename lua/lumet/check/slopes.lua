---The law that a loss's gradient is the slope of its value.
local core = require("lumet.core")

local ops = core.methods

local MOST_ELEMENTS = 48
local STEP, TOLERANCE = 1e-6, 1e-4

---The batch's loss, with no gradient asked for.
---@param subject lumet.Subject
---@param rows lumet.Rows
---@return number
local function loss_of(subject, rows)
  local values, _, mask = subject.new():forward(rows.y_true, rows.y_pred, rows.weight, rows.extra)
  local mean = core.accumulator("Mean")
  mean:add(values, values:ndim() > 0 and rows.weight or nil, mask)
  return mean:value()
end

---At a kink, anything between the slopes on its two sides is right.
---@param subject lumet.Subject
---@param rows lumet.Rows
---@param position integer
---@param loss number
---@return number? least
---@return number? most
---@return number? rounding
local function slopes_at(subject, rows, position, loss)
  local point = rows.y_pred --[[@as lumet.Tensor]]
  local chosen = core.iota(point:size(), 0):eq(position):reshape({ point:shape() })
  local step = STEP * math.max(math.abs(point:flatten()[position]), 0.01)
  local function slope(move)
    local ok, moved =
      pcall(loss_of, subject, rows:with({ y_pred = ops.where(chosen, point + move, point) }))
    return ok and (moved - loss) / move or 0 / 0
  end
  local up, down = slope(step), slope(-step)
  if (up + down) * 0 == 0 then
    return math.min(up, down), math.max(up, down), 1e-13 * (math.abs(loss) + 1) / step
  end
end

---@type lumet.Law
return {
  name = "gradient",
  claim = "the gradient agrees with finite differences",
  fix = 'what is read as plain numbers, or detached, is left out of the gradient: use tensor operations, or gradient = "numeric". If that is meant, set skip_laws = { "gradient" }',
  weighted = true,
  excuse = function(subject, rows)
    if not subject.definition.is_loss then
      return "it is a metric, not a loss"
    end
    return not (rows.y_pred and rows.y_pred:dtype():find("float")) and "y_pred does not hold floats"
      or nil
  end,
  test = function(subject, rows)
    rows = rows:with({ y_pred = rows.y_pred:astype("float64") })
    local loss, runner = loss_of(subject, rows), subject.new()
    local ok, failure, gradient =
      pcall(runner.value_and_grad, runner, rows.y_true, rows.y_pred, rows.weight, rows.extra)
    if not ok then
      return { "the loss", loss, "its gradient", failure, raised = true }
    end
    local by_hand = type(subject.definition.fields.gradient) == "function"
    local order = core.random(gradient:size(), 3):argsort():slice(0, 0, MOST_ELEMENTS):sort()
    for _, position in ipairs(order:totable()) do
      local least, most, rounding = slopes_at(subject, rows, position, loss)
      local given = gradient:flatten()[position]
      local slack = least
        and most
        and TOLERANCE * math.max(math.abs(least), math.abs(most)) + rounding
      if slack and not (given >= least - slack and given <= most + slack) then
        return {
          ("the slope in element %d of y_pred"):format(position),
          (least + most) / 2,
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
