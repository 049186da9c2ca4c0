local cost = require("cost")

return function(y_true, y_pred)
  return cost(y_pred - y_true)
end
