---The extended edit distance (Stanchev et al., 2019): edits of characters, with a jump allowed after
---each true word. The sums are in torchmetrics' order, since rounding decides among equal paths.
local core = require("lumet.core")

local SPACE = (" "):byte()

---@class lumet.JumpCosts
---@field alpha number Of a jump.
---@field rho number Of a guessed character that is visited never, or again.
---@field deletion number
---@field insertion number

---@param truth integer[]
---@param guess integer[]
---@param costs lumet.JumpCosts
---@return number
local function distance(truth, guess, costs)
  local deletion, insertion, last = costs.deletion, costs.insertion, #guess + 1
  local row, visits, ceiling = {}, {}, math.huge
  for i = 1, last do
    row[i], visits[i] = i == 1 and 0.0 or 1.0, 0
  end
  for _, character in ipairs(truth) do
    local diagonal = math.min(row[1], ceiling)
    local left = diagonal + 1
    local least, place = left, 1
    row[1] = left
    for i = 2, last do
      local above = row[i]
      above = above < ceiling and above or ceiling
      local across, down = guess[i - 1] == character and diagonal or diagonal + 1, above + insertion
      left = left + deletion
      left = across < left and across or left
      left = down < left and down or left
      if left < least then
        least, place = left, i
      end
      row[i], diagonal = left, above
    end
    visits[place] = visits[place] + 1
    ceiling = character == SPACE and costs.alpha + least or math.huge
  end
  local uneven = 0
  for _, count in ipairs(visits) do
    uneven = uneven + math.abs(count - 1)
  end
  local coverage = costs.rho * uneven
  local edits = math.min(row[last], ceiling) + coverage
  return edits > 0 and math.min(1, edits / (#truth + coverage)) or 0.0
end

---For each row of two texts, that distance, from 0 to 1.
---@param truth lumet.Text
---@param guess lumet.Text
---@param costs lumet.JumpCosts
---@return lumet.Tensor
return function(truth, guess, costs)
  local truths, distances = truth:code_points():totable(), {}
  for row, characters in ipairs(guess:code_points():totable()) do
    distances[row] = distance(truths[row], characters, costs)
  end
  return core.tensor(distances, "float64")
end
