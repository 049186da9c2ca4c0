local support = require("tests.cli.support")

local data = { "--data", support.file("three.csv", "y_true,y_pred\n0,1\n0,-5\n1,1.5\n") }

describe("lumet grad", function()
  it("prints the loss, its gradient and the Hessian's diagonal", function()
    support.assert_close({
      loss = (0.5 + 8 + 0.125) / 3,
      gradient = { 1 / 3, -2 / 3, 0.5 / 3 },
      hessian = { 1 / 3, 0, 1 / 3 },
    }, support.json({ "grad", "huber(delta=2)", data, "--hessian" }))
  end)

  it("takes an expression", function()
    local derived = support.json({ "grad", "-e", "3 * (y_pred - y_true):abs()", data })
    support.assert_close({ loss = 6.5, gradient = { 1, -1, 1 } }, derived)
  end)

  it("refuses a metric", function()
    support.assert_refuses(2, { "grad", "r2", data }, "has no gradient")
  end)
end)

describe("lumet check", function()
  it("passes a right script, on made-up data or the user's", function()
    local psnr = { "check", support.examples .. "psnr.lua" }
    assert.are.equal("passed", support.json(psnr).batch_size.verdict)
    local done = support.run({ psnr, "--data", support.data .. "denoised.npz" })
    assert.are.equal(0, done.status)
    support.assert_has(done.stdout, "your data")
  end)

  it("exits with 1 for a broken law, and gives the fix", function()
    local script = support.file("centred.lua", "return function(y) return (y - y:mean()):abs() end")
    local done = support.run({ "check", script })
    assert.are.equal(1, done.status)
    support.assert_has(done.stdout, "the batch size does not matter", "batch_dependent")
  end)
end)
