-- Prints the median seconds of one update whose hook loops over every element.
local lumet = require("lumet")

local count = tonumber(arg[1])
local y_true, y_pred =
  lumet.random(count, 1):astype("float32"), lumet.random(count, 2):astype("float32")

local metric = lumet.new({
  update = function(self, a, b)
    local total = 0
    for i = 0, #a - 1 do
      total = total + math.abs(b[i] - a[i])
    end
    self.total = total
  end,
  result = function(self)
    return self.total
  end,
})

local seconds = {}
for round = 1, 41 do
  local start = os.clock()
  metric:update(y_true, y_pred)
  seconds[round] = os.clock() - start
end
assert(math.abs(metric:result() / count - 1 / 3) < 0.01)
table.sort(seconds)
print(seconds[21])
