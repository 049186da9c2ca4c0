local lumet = require("lumet")

return {
  reset = function(self)
    for kind in ("Sum Mean Min Max Counts List Moments Sketch"):gmatch("%S+") do
      self[kind] = lumet[kind]()
    end
    self.Window, self.columns = lumet.Window(2), lumet.Mean({ axis = 0 })
  end,
  update = function(self, y_true)
    for name, accumulator in pairs(self) do
      accumulator:add(name == "columns" and lumet.stack({ y_true, 2 * y_true }, 1) or y_true)
    end
  end,
  result = function(self)
    local values = {}
    for name, accumulator in pairs(self) do
      values[name] = name == "Sketch" and accumulator:value(0.5) or accumulator:value()
    end
    return values
  end,
}
