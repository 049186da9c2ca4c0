---`lumet.clustering`: what scores of clusterings share. Labels are any whole numbers.
local agreement = require("lumet.families.clustering.agreement")
local geometry = require("lumet.families.clustering.geometry")
local grouping = require("lumet.families.clustering.grouping")
local lumet = require("lumet")

---@class lumet.Clustering: lumet.ClusterAgreement, lumet.ClusterGeometry
local clustering = {}

---State for `add_labels` or `add_to_centroids`.
clustering.Groups = grouping.new

clustering.renumber = grouping.renumber

---Refuses weights that are not numbers of repeats, for scores that count pairs or draw samples.
---@param weight lumet.Tensor?
function clustering.expect_counts(weight)
  if weight then
    local message = "a weight is %s, but this score counts samples; weights must be whole numbers"
    lumet.expect(weight:eq(weight:floor()), message, weight)
  end
end

for _, part in ipairs({ agreement, geometry }) do
  for name, helper in pairs(part) do
    clustering[name] = helper
  end
end

return clustering
