import"./chunk-DWPRKUMG.js";
