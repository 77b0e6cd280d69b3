import"./chunk-MZMEUJO3.js";
