---Mean absolute error.
local lumet = require("lumet")

return lumet.loss(function(y_true, y_pred)
  lumet.expect_same_shape(y_true, y_pred)
  return (y_pred - y_true):abs()
end)
