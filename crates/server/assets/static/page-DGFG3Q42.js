import"./chunk-MOO2PB52.js";
