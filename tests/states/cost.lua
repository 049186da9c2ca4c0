return function(miss)
  return miss ^ 2
end
