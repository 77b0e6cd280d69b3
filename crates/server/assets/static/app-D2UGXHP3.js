import{B as a}from"./chunk-WTSH5VXN.js";export{a as ChatApp};
