-- Real predictions, against the values that scikit-learn and scikit-image give.
local cli = require("tests.cli.support")

local expected = require("dkjson").decode(cli.read(cli.data .. "expected.json"))

describe("lumet run on the example data", function()
  for _, batch in ipairs({ {}, { "--batch", 1 }, { "--batch", 7 } }) do
    local batching = batch[2] and " in batches of " .. batch[2] or ""

    it("counts zeros and scores the digits" .. batching, function()
      local results = cli.json({
        { "run", "accuracy", cli.examples .. "zero_labels.lua", batch },
        { "--data", cli.data .. "digits.csv", "--true", "label", "--pred", "p*" },
      })
      local digits = expected["digits.csv"]
      cli.assert_close({ accuracy = digits.accuracy, zero_labels = digits.zero_labels }, results)
    end)

    it("gives the diabetes model's squared error" .. batching, function()
      local results = cli.json({ "run", "mse", "--data", cli.data .. "diabetes.csv", batch })
      cli.assert_close(expected["diabetes.csv"].mse, results.mse)
    end)

    it("gives the denoised patches' PSNR" .. batching, function()
      local results = cli.json({
        { "run", "psnr", "example=" .. cli.examples .. "psnr.lua", batch },
        { "--data", cli.data .. "denoised.npz" },
      })
      local psnr = expected["denoised.npz"].psnr
      cli.assert_close({ psnr = psnr, example = psnr }, results, 1e-6)
    end)
  end
end)
