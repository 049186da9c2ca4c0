local lumet = require("lumet")

local DTYPES =
  "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 bfloat16 float32 float64"

return {
  update = function(self)
    self.of, self.empty, self.buffer = {}, lumet.zeros({ 0, 3 }), lumet.buffer(2)
    self.buffer[1] = 7
    for dtype in DTYPES:gmatch("%S+") do
      self.of[dtype] = lumet.tensor({ { 1, 1, 0 }, { 0, 1, 0 } }, dtype):transpose()
    end
  end,
  result = function()
    return 0
  end,
}
