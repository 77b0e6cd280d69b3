import"./chunk-WTSH5VXN.js";
