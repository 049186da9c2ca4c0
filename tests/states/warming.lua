-- Squared error, times the number of batches so far.
local lumet = require("lumet")

local Warming = lumet.loss({ batch_dependent = true })

function Warming:reset()
  self.steps = 0
end

function Warming:update(y_true, y_pred)
  self.steps = self.steps + 1
  return self.steps * (y_pred - y_true) ^ 2
end

return Warming
