-- A Lua host that fits a line by gradient descent, with any loss. From the top folder:
--   LUA_CPATH='build/lua/?.so' lua5.4 scripts/examples/fit_line.lua huber
local lumet = require("lumet")

local STEPS, FIRST_RATE, LAST_RATE = 400, 0.3, 0.01

local fitting = {}

---Takes an earlier model's prediction as the one feature, and scales both columns.
---@param path string
---@return lumet.Tensor x
---@return lumet.Tensor y
function fitting.read(path)
  local x, y = lumet.read(path, "y_pred"), lumet.read(path, "y_true")
  return (x - x:mean()) / x:std(), y / y:std()
end

---@param name string A stock loss or a script.
---@param x lumet.Tensor
---@param y lumet.Tensor
---@return number slope
---@return number intercept
function fitting.fit(name, x, y)
  local loss, slope, intercept = lumet.new(name), 0, 0
  for step = 1, STEPS do
    local rate = FIRST_RATE * (LAST_RATE / FIRST_RATE) ^ (step / STEPS)
    local _, gradient = loss:value_and_grad(y, slope * x + intercept)
    slope = slope - rate * (gradient * x):sum()
    intercept = intercept - rate * gradient:sum()
  end
  return slope, intercept
end

if arg and arg[0]:find("fit_line") then
  local x, y = fitting.read("scripts/examples/data/diabetes.csv")
  print(("y = %.4f x + %.4f"):format(fitting.fit(arg[1] or "mse", x, y)))
end

return fitting
