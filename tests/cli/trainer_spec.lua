local support = require("tests.cli.support")

local function train(source)
  local command = "%s %swine.csv %s accuracy"
  local program = support.program:gsub("lumet$", "tests/trainer")
  local log = support.shell(command:format(program, support.data, support.file("loss.lua", source)))
  local epochs = {}
  for loss, accuracy in log:gmatch("validation:  loss (%S+)  accuracy (%S+)") do
    epochs[#epochs + 1] = { loss = tonumber(loss), accuracy = tonumber(accuracy) }
  end
  assert.are.equal(10, #epochs)
  return epochs
end

describe("the example trainer", function()
  local LOSS = [[return require("lumet").loss(function(y_true, y_pred)
    return -y_pred:log_softmax():pick(%s) end)]]

  it("learns with a Lua loss, and learns something else once that is edited", function()
    local right, shifted = train(LOSS:format("y_true")), train(LOSS:format("(y_true + 1) % 3"))
    assert.is_true(right[10].loss < right[1].loss and right[10].accuracy > 0.9)
    assert.is_true(shifted[10].loss < shifted[1].loss and shifted[10].accuracy < 0.1)
  end)
end)
