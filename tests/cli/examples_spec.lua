-- Real predictions, against the values that scikit-learn and scikit-image give.
local cli = require("tests.cli.support")

local expected = require("dkjson").decode(cli.read(cli.data .. "expected.json"))
expected["tumours.csv"]["roc_auc by size"] = nil -- it needs --by

local FLAGS = { ["digits.csv"] = { "--true", "label", "--pred", "p*" } }
local TOLERANCES = { ["denoised.npz"] = 1e-6 } -- its pixels are not float64

-- The ways to get each value whose name is not simply a stock metric.
local WAYS = {
  zero_labels = { { cli.examples .. "zero_labels.lua" } },
  psnr = { { "psnr" }, { cli.examples .. "psnr.lua" } },
  ["roc_auc of baseline"] = { { "roc_auc", "--pred", "baseline" } },
}

describe("lumet run on the example data", function()
  for file, values in pairs(expected) do
    for name, value in pairs(values) do
      it(("gives %s of %s at any batch size"):format(name, file), function()
        for _, way in ipairs(WAYS[name] or { { name } }) do
          for _, batch in ipairs({ {}, { "--batch", 1 }, { "--batch", 7 } }) do
            local results =
              cli.json({ "run", way, "--data", cli.data .. file, FLAGS[file] or {}, batch })
            cli.assert_close(value, select(2, next(results)), TOLERANCES[file])
          end
        end
      end)
    end
  end
end)
