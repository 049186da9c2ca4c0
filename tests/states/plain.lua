return {
  update = function(self)
    self.numbers = { 0.1, -2, 2 ^ 53, math.huge, 5e-324 }
    self.keys = { [true] = false, [0.5] = "a\0b\255", name = "é" }
    self.nan, self.zero = math.abs(0 / 0), -1 / math.huge
    self.alias, self.ring = self.numbers, {}
    self.ring.next = self.ring
  end,
  result = function()
    return 0
  end,
}
