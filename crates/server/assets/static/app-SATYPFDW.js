import"./chunk-KZZDAINR.js";
